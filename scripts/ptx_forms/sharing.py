"""The forms that use memory, other threads or textures."""

from itertools import product

from .forms import TRUTH, Form, Forms, kind

SPACES = {".global": "g", ".shared": "s", "": "g"}
HALF_WARP = "and.b32 z, t, 16; shl.b32 z, 0xffff, z"


def memory() -> Forms:
    yield from hints()
    for type, (space, at) in product(["u8", "s8", "u16", "s16", "u32", "s32"], SPACES.items()):
        yield Form("b64 b64", f"st{space}.b64 [{at}], a; ld{space}.{type} d, [{at}+4]")
        code = f"st{space}.b64 [{at}], a; st{space}.{type} [{at}+4], b; ld{space}.b64 d, [{at}]"
        yield Form("b64 b64 b64", code)
    loads = [
        "volatile",
        "relaxed.gpu",
        "acquire.sys",
        "global.cg",
        "global.L1::evict_last.L2::128B",
    ]
    stores = ["volatile", "relaxed.cta", "release.gpu", "global.wt", "global.cs"]
    for load, store in zip(loads, stores, strict=True):
        code = f"st.{store}.v2.b64 [g], {{a, b}}; ld.{load}.v4.b32 {{x, _, y, z}}, [g]"
        yield Form("b64 b64 b64", f"{code}; mov.b64 d, {{z, x}}")
    code = "cvt.u64.u32 X, s; cvta.shared.u64 X, X; st.b32 [X], a; cvta.to.shared.u64 Y, X"
    yield Form("b32 b32", f"{code}; ld.shared.b32 d, [Y]")
    for space in ["global", "shared", "local", "const"]:
        code = "cvta.shared.u64 X, cells; setp.lt.s32 q, a, 0; selp.b64 X, X, g, q"
        yield Form("b32 b32", f"{code}; isspacep.{space} p, X; {TRUTH}")
    for size in ["", ", x", ", p"]:
        code = "st.global.v2.b64 [g], {a, a}; membar.gl; rem.u32 x, b, 17; setp.lt.u32 p, x, 8"
        code += f"; cp.async.ca.shared.global [s], [g], 16{size}; cp.async.commit_group"
        code += "; cp.async.wait_all; ld.shared.v2.b64 {X, Y}, [s]; mad.lo.u64 d, X, 3, Y"
        yield Form("b64 b64 count", code)


def hints() -> Forms:
    policy = "createpolicy.fractional.L2::evict_last.b64 X, 1.0"
    for code in [
        "prefetch.global.L2 [g]; prefetchu.L1 [g]; ldu.global.b32 d, [at]",
        f"{policy}; ld.global.nc.L2::cache_hint.b32 d, [at], X",
        f"{policy}; st.global.L2::cache_hint.b32 [g], a, X; ld.global.lu.b32 d, [g]",
        "nanosleep.u32 10; fence.sc.gpu; fence.acq_rel.cta; membar.sys; mov.b32 d, a",
        "griddepcontrol.wait; griddepcontrol.launch_dependents; mov.b32 d, a",
    ]:
        yield Form("b32 b32", code)


def atomics() -> Forms:
    updates = [f"{name}.{type}" for name in ["and", "or", "xor", "exch"] for type in ["b32", "b64"]]
    updates += [
        f"{name}.{type}" for name in ["add", "min", "max"] for type in ["u32", "s32", "u64", "s64"]
    ]
    updates += ["inc.u32", "dec.u32", "add.f32", "add.f64", "cas.b16", "cas.b32", "cas.b64"]
    updates += [f"add.noftz.{type}" for type in ["f16", "f16x2", "bf16", "bf16x2"]]
    for update, (space, at) in product(updates, SPACES.items()):
        own = kind(update.split(".")[-1])
        bits = "b32" if "x2" in own else "b" + own[-2:]
        kinds, more = " ".join([own] * 4), ", c" if "cas" in update else ""
        start, end = f"st{space}.{bits} [{at}], a", f"ld{space}.{bits} d, [{at}]"
        yield Form(kinds, f"{start}; atom{space}.{update} d, [{at}], b{more}; {end}")
        if space == ".global":
            yield Form(kinds, f"{start}; atom.acq_rel.gpu{space}.{update} d, [{at}], b{more}")
        if space == ".shared" and "f" not in own:
            start = f"st.shared.{bits} [s], 0; bar.sync 0; red.shared.{update} [s0], a; bar.sync 0"
            code = start.replace(", a;", ", 20;") if update[:3] in ["inc", "dec"] else start
            yield Form(kinds, f"{code}; ld.shared.{bits} d, [s0]")
    for name, type in product(
        ["add", "add.noftz", "min.noftz", "max.noftz"], ["f32", "f16x2", "bf16x2"]
    ):
        code = (
            f"st.global.v2.b32 [g], {{c, a}}; atom.global.{name}.v2.{type} {{x, y}}, [g], {{c, b}}"
        )
        yield Form(" ".join([type] * 4), f"{code}; ld.global.b32 d, [g+4]")
    for name, type in product(["add", "min", "max"], ["f16", "bf16"]):
        code = f"st.global.v2.b16 [g], {{c, a}}; red.global.{name}.noftz.v2.{type} [g], {{c, b}}"
        yield Form(" ".join([type] * 4), f"{code}; ld.global.b16 d, [g+2]")
    code = (
        "cvt.u64.u32 X, s; cvta.shared.u64 X, X; st.f32 [X], a; red.add.f32 [X], b; ld.f32 d, [X]"
    )
    yield Form("f32 angle angle", code)
    for update in ["exch.b128 U, [g], V", "cas.b128 U, [g], U, V"]:
        code = (
            ".reg .b128 U, V; st.global.v2.b64 [g], {a, 1}; mov.b128 U, {b, 1}; mov.b128 V, {c, a}"
        )
        code += f"; atom.global.{update}; mov.b128 {{X, Y}}, U; ld.global.v2.b64 {{Z, W}}, [g]"
        yield Form(
            "b64 b64 b64 b64",
            f"{code}; mad.lo.u64 d, X, 3, Y; mad.lo.u64 d, d, 5, Z; xor.b64 d, d, W",
        )


def warps() -> Forms:
    for mode, width in product(["up", "down", "bfly", "idx"], [32, 8, 1]):
        clamp = (32 - width) << 8 | (0 if mode == "up" else 31)
        code = f"shfl.sync.{mode}.b32 x|p, row, a, {clamp}, -1; selp.b32 y, 1, 0, p"
        yield Form("b64 count", f"{code}; mov.b64 d, {{x, y}}")
        yield Form("b32 b32", f"shfl.sync.{mode}.b32 d, a, 3, {clamp}, -1")
    for mode in ["up", "down", "bfly", "idx"]:
        yield Form("b32 count b32", f"shfl.sync.{mode}.b32 d, row, a, b, -1")
    for mask, start in {"-1": "mov.b32 z, 0", "z": HALF_WARP}.items():
        test = f"{start}; setp.lt.u32 q, b, 8"
        yield Form("b32 b32 b32", f"{test}; vote.sync.ballot.b32 d, !q, {mask}")
        for mode in ["all", "any", "uni"]:
            yield Form("b32 b32 b32", f"{test}; vote.sync.{mode}.pred p, q, {mask}; {TRUTH}")
        for own in ["b32", "b64"]:
            yield Form(f"b32 b32 {own}", f"{start}; match.any.sync.{own} d, b, {mask}")
            yield Form(
                f"b32 b32 {own}",
                f"{start}; match.all.sync.{own} d|p, b, {mask}; @p add.u32 d, d, 7",
            )
        for how in [
            "add.u32",
            "min.u32",
            "max.u32",
            "min.s32",
            "max.s32",
            "and.b32",
            "or.b32",
            "xor.b32",
        ]:
            yield Form("b32 b32 b32", f"{start}; redux.sync.{how} d, b, {mask}")
        yield Form("b32", f"{start}; elect.sync d|p, {mask}; @p add.u32 d, d, 64")
    code = "setp.lt.s32 p, a, 0; vote.sync.ballot.b32 z, p, -1; mov.b32 d, 0; @!p bra END"
    yield Form("b32 b32", f"{code}; redux.sync.add.u32 d, t, z; END: bar.warp.sync -1")
    yield Form("b32", "activemask.b32 d")
    names = [
        "laneid",
        "ntid.x",
        "ntid.z",
        "nctaid.x",
        "ctaid.y",
        "dynamic_smem_size",
        "clusterid.x",
    ]
    names += [f"lanemask_{order}" for order in ["eq", "lt", "le", "gt", "ge"]]
    names += [
        "nclusterid.x",
        "cluster_ctaid.x",
        "cluster_nctaid.x",
        "cluster_ctarank",
        "cluster_nctarank",
    ]
    yield from (Form("b32", f"mov.u32 d, %{name}") for name in [*names, "nwarpid"])
    yield Form("b32", "mov.u32 d, WARP_SZ")


def barriers() -> Forms:
    put, get = (
        "st.shared.b32 [s], a",
        "xor.b32 x, t, 37; mad.lo.u32 x, x, 16, s0; ld.shared.b32 d, [x]",
    )
    own = "shr.u32 y, t, 6; add.u32 y, y, 1"
    for wait in [
        "bar.sync 0",
        "barrier.sync 3",
        "bar.sync 2, 128",
        f"{own}; barrier.cta.sync.aligned y, 64",
    ]:
        yield Form("b32 b32", f"{put}; {wait}; {get}; {wait}; st.shared.b32 [s], t; {wait}")
    code = f"{own}; and.b32 z, t, 32; setp.eq.u32 p, z, 0; mov.b32 d, 0; @p bra TAKE"
    yield Form(
        "b32 b32",
        f"{code}; {put}; bar.arrive y, 64; bra END; TAKE: bar.sync y, 64; {get}; END: bar.sync 0",
    )
    for who in ["0", "y, 64"]:
        test = f"{own}; setp.lt.u32 q, b, 200"
        code = f"{test}; bar.red.popc.u32 x, {who}, q; bar.red.popc.u32 d, {who}, !q"
        yield Form("b32 b32 b32", f"{code}; mad.lo.u32 d, d, 1000, x")
        for logic in ["and", "or"]:
            yield Form("b32 b32 count", f"{test}; bar.red.{logic}.pred p, {who}, q; {TRUTH}")
    start = "setp.eq.u32 q, t, 0; @q mbarrier.init.shared.b64 [cells+8], 128; bar.sync 0"
    for arrive, wait, state in product(
        ["arrive", "arrive_drop"], ["test_wait", "try_wait"], ["X", "0"]
    ):
        code = f"{start}; {put}; mbarrier.{arrive}.shared.b64 X, [cells+8]; AGAIN: mbarrier.{wait}"
        code += (
            f"{'.parity' if state == '0' else ''}.shared.b64 p, [cells+8], {state}; @!p bra AGAIN"
        )
        yield Form("b32 b32", f"{code}; {get}")
    code = "st.global.b32 [g], a; membar.gl; cp.async.ca.shared.global [s], [g], 4"
    code += "; cp.async.mbarrier.arrive.noinc.shared.b64 [cells+8]"
    code += "; AGAIN: mbarrier.test_wait.parity.shared.b64 p, [cells+8], 0; @!p bra AGAIN"
    yield Form("b32 b32", f"{start}; {code}; {get}")
    wait = "AGAIN: mbarrier.try_wait.parity.shared.b64 p, [cells+8], 0; @!p bra AGAIN"
    begin = "setp.eq.u32 q, t, 0; @q mbarrier.init.shared.b64 [cells+8], 1"
    begin += "; st.global.b32 [g], a; membar.gl; fence.proxy.async; bar.sync 0"
    bulk = "@q cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
    bulk += " [cells+16], [g0], 1024, [cells+8]"
    last = "and.b32 x, t, 63; mad.lo.u32 x, x, 16, s0; ld.shared.b32 d, [x+16]"
    expect = "@q mbarrier.arrive.expect_tx.shared.b64 _, [cells+8], 1024"
    apart = "@q mbarrier.expect_tx.shared.b64 [cells+8], 1024"
    apart += "; @q mbarrier.arrive.shared.b64 X, [cells+8]"
    for steps in [f"{expect}; {bulk}", f"{bulk}; {expect}", f"{apart}; {bulk}"]:
        yield Form("b32 b32", f"{begin}; {steps}; {wait}; {last}")
    code = f"{begin}; {expect}; bar.sync 0; mbarrier.test_wait.parity.shared.b64 r, [cells+8], 0"
    code += "; bar.sync 0; mbarrier.complete_tx.relaxed.cta.shared.b64 [cells+8], 8"
    yield Form("b32 b32", f"{code}; {wait}; selp.b32 d, 1, 2, r")
    code = f"{put}; fence.proxy.async; cp.async.bulk.global.shared::cta.bulk_group [g], [s], 16"
    code += "; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0"
    yield Form("b32 b32", f"{code}; ld.volatile.global.b32 d, [g]")
    code = "@q mbarrier.arrive.noComplete.shared.b64 X, [cells+8], 5"
    code += "; @q mbarrier.pending_count.b64 d, X"
    yield Form("b32", f"{start}; mov.b32 d, 0; {code}")


def textures() -> Forms:
    """A texture is its shape, size, format, channels, addressing and flags."""
    shapes = {
        "1d": ("5x1x1x1", "a"),
        "2d": ("5x4x1x1", "a, b"),
        "3d": ("5x4x3x1", "a, b, c, c"),
        "a1d": ("5x1x1x3", "e, a"),
        "a2d": ("5x4x1x3", "e, a, b, b"),
    }
    modes, places = ["wrap", "clamp", "mirror", "border"], "place place place index"
    first = "{d, y, z, w}"
    for (shape, (size, at)), mode, flags in product(shapes.items(), modes, ["-", "n", "l", "nl"]):
        tolerance = "within 2e-7" if "l" in flags else "exact"
        code = f"tex.{shape}.v4.f32.f32 {first}, [T, {{{at}}}]"
        yield Form(f"f32 {places}", code, tolerance, f"{shape} {size} f32 1 {mode} {flags}")
    for flags in ["n", "nl"]:
        tolerance = "within 2e-7" if "l" in flags else "exact"
        for shape, layers, at in [("cube", 6, "a, b, c, c"), ("acube", 12, "e, a, b, c")]:
            code = f"tex.{shape}.v4.f32.f32 {first}, [T, {{{at}}}]"
            for kinds in [places, "texel texel texel index"]:
                yield Form(
                    f"f32 {kinds}", code, tolerance, f"{shape} 4x4x1x{layers} f32 1 clamp {flags}"
                )
    folded = "mad.lo.u32 x, x, 3, y; mad.lo.u32 x, x, 5, z; mad.lo.u32 d, x, 7, w"
    for type, channels, flags in product(
        ["u8", "s8", "u16", "s16", "u32", "s32", "f16", "f32"], "124", "-v"
    ):
        if flags == "v" and type[1:] not in ["8", "16"] or flags + type == "vf16":
            continue
        result = "f32" if flags == "v" else type[0] + "32"
        code = f"tex.2d.v4.{result}.f32 {{x, y, z, w}}, [T, {{a, b}}]; {folded}"
        yield Form(f"b32 {places}", code, "exact", f"2d 5x4x1x1 {type} {channels} border {flags}")
        code = f"tex.1d.v4.{result}.s32 {{x, y, z, w}}, [T, {{a}}]; {folded}"
        yield Form("b32 index", code, "exact", f"linear 7x1x1x1 {type} {channels} clamp {flags}")
        if result == "f32" and channels == "2":
            code = "tex.2d.v4.f32.f32 {x, d, z, w}, [T, {a, b}]"
            yield Form(
                f"f32 {places}",
                code,
                "within 2e-7" if type == "f32" else "within 1e-3",
                f"2d 5x4x1x1 {type} 2 clamp l{flags}",
            )
    for mode in modes:
        for name, more in [("tex", ""), ("tex.level", ", 0.0"), ("tex.grad", ", {c, c}, {c, c}")]:
            code = f"{name}.2d.v4.f32.f32 {first}, [T, {{a, b}}]{more}"
            yield Form(f"f32 {places}", code, "exact", f"pitch 5x4x1x1 f32 1 {mode} n")
        code = f"tex.2d.v4.f32.s32 {first}, [T, {{a, b}}]"
        yield Form("f32 index index", code, "exact", f"2d 5x4x1x1 f32 1 {mode} -")
        code = f"tex.1d.v4.f32.f32 {first}, [T, {{a}}]"
        for flags in "-n":
            yield Form("f32 f32", code, "exact", f"1d 5x1x1x1 f32 1 {mode} {flags}")
    for result, last in [("v4.f16.f32 {h, k, m, n}", "{k, n}"), ("v2.f16x2.f32 {x, y}", "y")]:
        code = f"tex.2d.{result}, [T, {{a, b}}]; mov.b32 d, {last}"
        yield Form(f"f16x2 {places}", code, "ulp 1", "2d 5x4x1x1 f32 4 clamp -")
    for query in ["width", "height", "array_size"]:
        yield Form("b32", f"suq.{query}.b32 d, [T]", "exact", "a2d 5x4x1x3 u32 1 clamp s")
    for component, mode in zip("rgba", modes, strict=True):
        code = f"tld4.{component}.2d.v4.u32.f32 {{x, y, z, w}}, [T, {{a, b}}]; {folded}"
        yield Form(f"b32 {places}", code, "exact", f"2d 5x4x1x1 u8 4 {mode} g")
    for query in ["width", "height", "depth"]:
        yield Form("b32", f"txq.{query}.b32 d, [T]", "exact", "3d 5x4x3x1 f32 1 clamp -")
    for (shape, (size, at)), outside in product(shapes.items(), ["clamp", "zero"]):
        for type, scale, result in [("b32", 4, "d"), ("v2.b32", 8, "{x, y}"), ("b8", 1, "h")]:
            code = (
                f"mul.lo.s32 a, a, {scale}; suld.b.{shape}.{type}.{outside} {result}, [T, {{{at}}}]"
            )
            code += {1: "; cvt.u32.u8 d, h", 4: "", 8: "; mad.lo.u32 d, x, 3, y"}[scale]
            format = {4: "u32 1", 8: "u32 2", 1: "u8 1"}[scale]
            yield Form(
                "b32 index index index index", code, "exact", f"{shape} {size} {format} clamp s"
            )
    for outside in ["trap", "clamp", "zero"]:
        code = f"shl.b32 x, t, 2; mov.u32 y, %ctaid.x; sust.b.2d.b32.{outside} [T, {{x, y}}], a"
        code += "; membar.gl"
        code += "; bar.sync 0; xor.b32 x, x, 132; suld.b.2d.b32.trap d, [T, {x, y}]"
        yield Form("b32 b32", code, "exact", "2d 128x8x1x1 u32 1 clamp s")
