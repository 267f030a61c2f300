"""The forms to measure. More are made than PTX has, and the driver's compiler rejects the rest."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product


@dataclass(frozen=True)
class Form:
    kinds: str
    """Those of the result and of the operands."""
    code: str
    tolerance: str = "exact"
    texture: str = "-"


Forms = Iterator[Form]

INTEGERS = ["u16", "s16", "u32", "s32", "u64", "s64"]
SHORT = ["f16", "f16x2", "bf16", "bf16x2"]
FLOATS = ["f32", "f64", *SHORT]
ROUNDINGS = [".rn", ".rz", ".rm", ".rp"]
FTZ, SAT = ["", ".ftz"], ["", ".sat"]
SIGNS = ["u32", "s32"]
ORDERS = ["eq", "ne", "lt", "le", "gt", "ge"]
TRUTH = "selp.b32 d, 1, 0, p"
TRUTHS = "selp.b32 x, 1, 0, p; selp.b32 y, 2, 0, q; or.b32 d, x, y"


def kind(type: str) -> str:
    return type if "f" in type else "b16" if type[1:] == "8" else "b" + type[1:]


def plain(name: str, type: str, arity: int, tolerance: str = "exact") -> Form:
    operands = ", ".join("dabc"[: arity + 1])
    return Form(" ".join([kind(type)] * (arity + 1)), f"{name}.{type} {operands}", tolerance)


def integers() -> Forms:
    for type in [*INTEGERS, "u16x2", "s16x2"]:
        for name in ["add", "sub", "min", "max", "min.relu", "max.relu", "add.sat", "sub.sat"]:
            yield plain(name, type, 2)
    for type in INTEGERS:
        own, bits = kind(type), int(type[1:])
        for name in ["mul.lo", "mul.hi", "mul24.lo", "mul24.hi"]:
            yield plain(name, type, 2)
        for name in [
            "mad.lo",
            "mad.hi",
            "mad.hi.sat",
            "mad24.lo",
            "mad24.hi",
            "mad24.hi.sat",
            "sad",
        ]:
            yield plain(name, type, 3)
        yield from (plain(name, type, 1) for name in ["abs", "neg"])
        for name in ["div", "rem"]:
            code = f"setp.eq.{own} p, b, 0; @p mov.{own} b, 5; {name}.{type} d, a, b"
            yield Form(f"{own} {own} {own}", code)
        if bits < 64:
            yield Form(f"b{2 * bits} {own} {own}", f"mul.wide.{type} d, a, b")
            yield Form(f"b{2 * bits} {own} {own} b{2 * bits}", f"mad.wide.{type} d, a, b, c")
        flag = f"addc.{type} d, 0, 0"
        for name in ["add", "sub", "mad.lo", "mad.hi"]:
            operands, kinds = "a, b, c" if "mad" in name else "a, b", " ".join([own] * 5)
            chained = name[:3] + "c" + name[3:]
            first, last = ("sub", f"subc.{type} d, 0, 0") if name == "sub" else ("add", flag)
            yield Form(kinds, f"{name}.cc.{type} d, {operands}; {last}")
            yield Form(kinds, f"{first}.cc.{type} d, c, e; {chained}.{type} d, {operands}")
            yield Form(
                kinds, f"{first}.cc.{type} d, c, e; {chained}.cc.{type} d, {operands}; {last}"
            )
        yield Form(" ".join([own] * 3), f"sub.cc.{type} d, a, b; {flag}", "exact")
        yield Form(" ".join([own] * 3), f"add.cc.{type} d, a, b; subc.{type} d, 0, 0", "exact")
    for name, first, second in product(["dp4a", "dp2a.lo", "dp2a.hi"], SIGNS, SIGNS):
        yield plain(f"{name}.{first}", second, 3)


def bit_fields() -> Forms:
    for own in ["b16", "b32", "b64"]:
        yield from (plain(name, own, 2) for name in ["and", "or", "xor"])
        yield from (plain(name, own, 1) for name in ["not", "cnot", "brev"])
        yield from (Form(f"b32 {own}", f"{name}.{own} d, a") for name in ["popc", "clz"])
        yield Form(f"{own} {own} count", f"shl.{own} d, a, b")
        yield Form(f"{own} {own} b32", f"shl.{own} d, a, b")
        yield Form(f"{own} {own} {own} count count", f"bfi.{own} d, a, b, c, e")
        yield Form(f"{own} {own} {own}", f"bfi.{own} d, a, b, 5, 9")
    for type in INTEGERS:
        own = kind(type)
        yield Form(f"{own} {own} count", f"shr.{type} d, a, b")
        yield Form(f"{own} {own} b32", f"shr.{type} d, a, b")
        yield Form(f"{own} {own} count count", f"bfe.{type} d, a, b, c")
        for field in ["8, 8", "0, 5", "28, 9", "3, 0"]:
            yield Form(f"{own} {own}", f"bfe.{type} d, a, {field}")
        yield from (
            Form(f"b32 {own}", f"{name}.{type} d, a") for name in ["bfind", "bfind.shiftamt"]
        )
    for mode in ["clamp", "wrap"]:
        yield from (Form("b32 b32 b32 count", f"shf.{way}.{mode}.b32 d, a, b, c") for way in "lr")
        yield from (Form("b32 b32 count", f"shf.{way}.{mode}.b32 d, a, a, b") for way in "lr")
        yield from (Form("b32 b32 b32", f"shf.{way}.{mode}.b32 d, a, b, 7") for way in "lr")
        yield Form("b32 count count", f"bmsk.{mode}.b32 d, a, b")
        yield from (Form("b32 b32 count", f"szext.{mode}.{type} d, a, b") for type in SIGNS)
    yield Form("b32 b32 count index", "and.b32 b, b, 31; fns.b32 d, a, b, c")
    for table in [0, 1, 0x1B, 0x3C, 0x6A, 0x80, 0x96, 0xCA, 0xE8, 0xEA, 0xF0, 0xFE, 0xFF]:
        yield Form("b32 b32 b32 b32", f"lop3.b32 d, a, b, c, {table}")
    for mode in ["", ".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"]:
        yield Form("b32 b32 b32 b32", f"prmt.b32{mode} d, a, b, c")
    for selector in ["0x0123", "0x5410", "0x7632", "0x8880", "0xF4B1", "0x7777"]:
        yield Form("b32 b32 b32", f"prmt.b32 d, a, b, {selector}")
    yield Form(
        "b64 b64",
        "mov.b64 {h, k, m, n}, a; mov.b32 x, {n, h}; mov.b64 {_, y}, a; mov.b64 d, {x, y}",
    )


def arithmetic() -> Forms:
    for type, ftz in product(FLOATS, FTZ):
        roundings = ["", ".rn"] if type in SHORT else ["", *ROUNDINGS]
        for rounding, last in product(roundings, [*SAT, ".relu"]):
            for name, arity in {"add": 2, "sub": 2, "mul": 2, "fma": 3, "mad": 3}.items():
                yield plain(name + rounding + ftz + last, type, arity)
        for rounding, (name, arity) in product(ROUNDINGS, {"div": 2, "rcp": 1, "sqrt": 1}.items()):
            yield plain(name + rounding + ftz, type, arity)
        yield from (plain(name + ftz, type, 1) for name in ["abs", "neg"])
        for name, nan, sign in product(["min", "max"], ["", ".NaN"], ["", ".xorsign.abs"]):
            yield plain(name + ftz + nan + sign, type, 2)
        loose = "ulp 8589934592" if type == "f64" and ftz else "ulp 2"
        for name in ["rcp", "sqrt", "rsqrt", "ex2"]:
            yield plain(f"{name}.approx{ftz}", type, 1, loose)
        yield plain(f"tanh.approx{ftz}", type, 1, "ulp 8192" if type == "f32" else "ulp 2")
    for rounding in ROUNDINGS:
        # These come to just below the least normal number.
        code = f"fma{rounding}.ftz.f32 d, a, 0f80800000, 0f00800000"
        yield Form("f32 f32", code)
    for ftz in FTZ:
        yield from (plain(f"div.{how}{ftz}", "f32", 2, "ulp 2") for how in ["approx", "full"])
        yield plain(f"lg2.approx{ftz}", "f32", 1, "within 5e-7")
        for name in ["sin", "cos"]:
            yield Form("f32 angle", f"{name}.approx{ftz}.f32 d, a", "within 1e-6")
    for type in ["f32", "f64"]:
        yield plain("copysign", type, 2)
        for test in ["finite", "infinite", "number", "notanumber", "normal", "subnormal"]:
            yield Form(f"b32 {type}", f"testp.{test}.{type} p, a; {TRUTH}")


def comparisons() -> Forms:
    unordered = [*ORDERS, *(order + "u" for order in ORDERS), "num", "nan"]
    for type in [*INTEGERS, "b16", "b32", "b64", *FLOATS]:
        own = kind(type)
        for order in unordered if "f" in type else [*ORDERS, "lo", "ls", "hi", "hs"]:
            results = "p" if type in ["f16", "bf16"] else "p|q"
            last = TRUTH if results == "p" else TRUTHS
            yield Form(f"b32 {own} {own}", f"setp.{order}.{type} {results}, a, b; {last}")
        for ftz in FTZ:
            yield Form(f"b32 {own} {own}", f"setp.le{ftz}.{type} p, a, b; {TRUTH}")
            for result in ["u16", "u32", "s32", "f32", *SHORT]:
                yield Form(f"{kind(result)} {own} {own}", f"set.lt{ftz}.{result}.{type} d, a, b")
            for chooser in ["s32", "f32"]:
                code = f"slct{ftz}.{type}.{chooser} d, b, c, a"
                yield Form(f"{own} {kind(chooser)} {own} {own}", code)
    for logic, third in product(["and", "or", "xor"], ["r", "!r"]):
        start = "setp.lt.s32 r, c, 0"
        yield Form("b32 b32 b32 b32", f"{start}; setp.lt.{logic}.s32 p|q, a, b, {third}; {TRUTHS}")
        yield Form("b32 f32 f32 b32", f"{start}; set.gtu.{logic}.u32.f32 d, a, b, {third}")
        code = (
            f"setp.lt.s32 p, a, 0; setp.lt.s32 r, b, 0; {logic}.pred p, p, {third}; not.pred q, r"
        )
        yield Form("b32 b32 b32", f"{code}; {TRUTHS}")


def conversions() -> Forms:
    whole, real = ["u8", "s8", *INTEGERS], ["f16", "bf16", "f32", "f64"]
    for to, source in product(whole + real, repeat=2):
        roundings = ["", *ROUNDINGS] if to in real else [""] if source in whole else []
        roundings += [it + "i" for it in ROUNDINGS] if source in real else []
        for rounding, ftz, sat in product(roundings, FTZ, SAT):
            # These change nothing between a float and an integer, so one rounding shows that.
            idle = (ftz and source in whole) or (sat and to in whole)
            if not idle or rounding in ["", ".rn", ".rpi"]:
                code = f"cvt{rounding}{ftz}{sat}.{to}.{source} d, a"
                yield Form(f"{kind(to)} {kind(source)}", code)
    for rounding, relu, finite in product(
        [".rn", ".rz", ".rna"], ["", ".relu"], ["", ".satfinite"]
    ):
        name = f"cvt{rounding}{relu}{finite}"
        for to in ["f16", "bf16", "tf32"]:
            if relu or finite or to == "tf32":
                yield Form(f"{'f32' if to == 'tf32' else to} f32", f"{name}.{to}.f32 d, a")
        yield from (Form(f"{to} f32 f32", f"{name}.{to}.f32 d, a, b") for to in ["f16x2", "bf16x2"])
        for small in ["e4m3x2", "e5m2x2"]:
            yield Form("b16 f32 f32", f"{name}.{small}.f32 d, a, b")
            yield Form("b16 f16x2", f"{name}.{small}.f16x2 d, a")
            yield Form("f16x2 b16", f"{name}.f16x2.{small} d, a")
    for type in ["u16", "s16"]:
        yield Form("b32 b32 b32", f"cvt.pack.sat.{type}.s32 d, a, b")
    for type in ["u8", "s8", "u4", "s4", "u2", "s2"]:
        yield Form("b32 index b32 b32", f"cvt.pack.sat.{type}.s32.b32 d, a, b, c")
    yield from (Form("b64 b64", f"cvt.{types} d, a") for types in ["s8.u32", "u16.s8", "s64.s32"])


def video() -> Forms:
    kinds = "b32 b32 b32 b32"
    triples = ["u32.u32.u32", "s32.s32.s32", "u32.s32.u32"]
    for name, types, lanes in product(
        ["add", "sub", "avrg", "absdiff", "min", "max"], triples, "24"
    ):
        for last in ["", ".sat", ".add"]:
            yield Form(kinds, f"v{name}{lanes}.{types}{last} d, a, b, c")
    for order, types, lanes in product(ORDERS, ["u32.u32", "s32.s32"], ["", "2", "4"]):
        yield Form(kinds, f"vset{lanes}.{types}.{order} d, a, b{', c' if lanes else ''}")
        yield Form(kinds, f"vset{lanes}.{types}.{order}.add d, a, b, c")
    for last in ["", ".add"]:
        yield Form(kinds, f"vadd4.s32.s32.u32{last} d.b20, a.b0527, b.b1163, c")
        yield Form(kinds, f"vsub2.s32.u32.s32{last} d.h1, a.h03, b.h21, c")
    # The reader refuses the scalar forms that an H100 computes otherwise than PTX defines them.
    for name, types in product(["add", "sub", "absdiff", "min", "max", "shl", "shr"], triples):
        for mode in [".clamp", ".wrap"] if "sh" in name else [""]:
            start = f"v{name}.{types[:-3] + 'u32' if mode else types}"
            own = "b32 b32 count b32" if mode else kinds
            saturates = not mode and types != "u32.s32.u32" and name + types[0] != "addu"
            for sat in SAT if saturates else [""]:
                yield Form(own, f"{start}{sat}{mode} d, a, b")
                yield Form(own, f"{start}{sat}{mode}.add d, a, b, c")
            yield Form(own, f"{start}{mode} d.b1, a.b3, b.h0, c")
            if name not in ["add", "sub"]:
                yield from (
                    Form(own, f"{start}{mode}.{last} d, a, b, c") for last in ["min", "max"]
                )
    for types in triples:
        for last in ["", ".po", ".sat", ".shr7", ".sat.shr15"][: 5 if types[0] == "s" else 2]:
            for operands in ["a, b, c", "a.h0, b.b1, c", "-a.h1, b.h0, c", "a.b2, b.h0, -c"]:
                yield Form(kinds, f"vmad.{types}{last} d, {operands}")
