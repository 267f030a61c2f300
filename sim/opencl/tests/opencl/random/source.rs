//! The OpenCL C of a few programs: a struct, helper functions, and kernels that use them.

use std::cell::Cell;

use super::accesses::{Input, Memory, Sharing, Slots, atomic};
use super::choices::{Choices, Purpose};
use super::expressions::{Helper, Scope};
use super::statements::{Place, Unit};
use super::types::Type;

/// What stands before the text of one source, or of several together.
pub const PRELUDE: &str = include_str!("prelude.cl");
const KERNELS: usize = 2;
const GROUP_SHAPES: [[u32; 3]; 12] = [
    [1, 1, 1],
    [7, 1, 1],
    [16, 1, 1],
    [32, 1, 1],
    [32, 1, 1],
    [33, 1, 1],
    [64, 1, 1],
    [80, 1, 1],
    [8, 4, 1],
    [5, 3, 1],
    [16, 4, 1],
    [4, 3, 2],
];
/// They have the names of built-ins, and take one, two and three `int`s.
const NAMESAKES: [(&str, &str); 3] = [
    ("sign", "(int x) { return x ^ 5; }"),
    ("pow", "(int x, int y) { return x & ~y; }"),
    ("min", "(int x, int y, int z) { return (x & y) | z; }"),
];
const FUNCTION_START: &str = "uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, jumping = 0;\n";

pub struct Source {
    /// Its names end in the seed, so that a driver can build many sources at once.
    pub text: String,
    pub kernels: Vec<Signature>,
}

/// What a launch must know of a kernel. Each takes `a`, `a_bytes`, `b`, `b_bytes`, `out`, `first`,
/// `counters`, `sums` and `n`, and writes the checksum of each work-item to `sums`.
pub struct Signature {
    pub name: String,
    pub local: [u32; 3],
    pub slots: Slots,
    pub has_atomics: bool,
}

struct Writer<'a> {
    choices: &'a Choices,
    unit: Unit,
    /// Of the struct `Record`, each with its dot.
    fields: Vec<(String, Type)>,
    helpers: Vec<Helper>,
}

impl Source {
    pub fn new(seed: u64) -> Source {
        let choices = &Choices::new(seed, Purpose::Source);
        let fields = (0..2 + choices.below(2)).map(|n| (format!(".f{n}"), Type::stored(choices)));
        let mut writer = Writer {
            choices,
            unit: Unit::default(),
            fields: fields.collect(),
            helpers: Vec::new(),
        };
        let a = writer.input("a");
        let mut functions = [writer.namesakes(), writer.overloads(), writer.change(&a)].concat();
        let mut kernels = Vec::new();
        for number in 0..KERNELS {
            let (text, signature) = writer.kernel(format!("k{number}_{seed}"), &a);
            functions += &text;
            kernels.push(signature);
        }
        let fields: String =
            writer.fields.iter().map(|(name, ty)| format!("{ty} {};\n", &name[1..])).collect();
        let mixers: String = writer.unit.mixed.take().into_iter().map(mixer).collect();
        let text = format!("\ntypedef struct {{\n{fields}}} Record$;\n\n{mixers}{functions}");
        Source { text: indented(&text.replace('$', &format!("_{seed}"))), kernels }
    }
}

/// The overload of `mix` for `ty`.
fn mixer(ty: Type) -> String {
    let lane = |lane| {
        let x = if ty.lanes == 1 { "x".to_owned() } else { format!("x.s{lane}") };
        let unsigned = ty.scalar().unsigned();
        let bits = if ty.is_float() { format!("({x} == {x} ? as_{unsigned}({x}) : 1)") } else { x };
        match ty.bits {
            64 => format!("h = h * 33 + (uint){bits} + (uint)({bits} >> 32) * 5;\n"),
            _ => format!("h = h * 33 + {bits};\n"),
        }
    };
    let lanes: String = (0..ty.lanes).map(lane).collect();
    format!("OVERLOADED uint mix$(uint h, {ty} x) {{\n{lanes}return h ^ h >> 15;\n}}\n\n")
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        depth -= usize::from(line.starts_with('}'));
        let line = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with("{\n"));
        line
    };
    text.lines().map(line).collect()
}

impl Writer<'_> {
    fn input(&self, name: &'static str) -> Input {
        let ty = Type::stored(self.choices);
        match self.choices.one_in(4) {
            true => Input { name, element: "Record$".to_owned(), parts: self.fields.clone() },
            false => Input { name, element: ty.to_string(), parts: vec![(String::new(), ty)] },
        }
    }

    /// The start of a function that has these variables, and the `uint`s `h` and `n`.
    fn place(&self, variables: Vec<(String, Type)>) -> Place<'_> {
        let (counters, helpers) = (vec!["n".to_owned()], self.helpers.clone());
        let scope = Scope { choices: self.choices, variables, counters, own: None, helpers };
        Place { scope, unit: &self.unit, exits: Vec::new(), access: None, loops: 0 }
    }

    fn fields_of(&self, record: &str) -> Vec<(String, Type)> {
        self.fields.iter().map(|(field, ty)| (format!("{record}{field}"), *ty)).collect()
    }

    /// In some programs, overloads of built-ins. Sources that are built together share them.
    fn namesakes(&mut self) -> String {
        if !self.choices.one_in(4) {
            return String::new();
        }
        let mut text = "#ifndef NAMESAKES\n#define NAMESAKES\n".to_owned();
        for (count, (name, rest)) in (1..).zip(NAMESAKES) {
            text += &format!("OVERLOADED int {name}{rest}\n");
            self.helpers.push(Helper {
                name: name.to_owned(),
                result: Type::INT,
                parameters: vec![Type::INT; count],
            });
        }
        text + "#endif\n\n"
    }

    /// Functions of one name, which differ in their first parameter. The later may call the earlier.
    fn overloads(&mut self) -> String {
        let mut text = String::new();
        for _ in 0..2 {
            let (first, result) = (Type::any(self.choices), self.choices.pick(&self.fields).1);
            if self.helpers.last().is_some_and(|helper| helper.parameters[0] == first) {
                continue;
            }
            let mut place = self.place(vec![("x".to_owned(), first), ("y".to_owned(), result)]);
            let join = if result.is_float() { '+' } else { '^' };
            let with_h = format!("y {join} ({result})({})(h & 63)", result.scalar());
            place.exits.push("return y;".to_owned());
            let body = [place.block(1, 2), place.mix("x", first)].concat();
            text += &format!(
                "OVERLOADED {result} helper$({first} x, {result} y, uint n) {{\n\
                 {FUNCTION_START}uint h = n;\n{body}return {with_h};\n}}\n\n"
            );
            let parameters = vec![first, result, Type::UINT];
            self.helpers.push(Helper { name: "helper$".to_owned(), result, parameters });
        }
        text
    }

    /// A function that takes and gives a struct, loads from `a`, and stores through a pointer.
    fn change(&self, a: &Input) -> String {
        let (exit, load) = ("{ *sum = h; return s; }", |place: &Place<'_>| a.load(place));
        let exits = vec![exit.to_owned()];
        let place = Place { exits, access: Some(&load), ..self.place(self.fields_of("s")) };
        format!(
            "static Record$ change$(Record$ s, uint* sum, {}, uint n TWIN_PARAMETERS) {{\n\
             {FUNCTION_START}uint h = *sum;\n{}{exit}\n}}\n\n",
            a.parameters(),
            place.block(1, 2)
        )
    }

    fn kernel(&self, name: String, a: &Input) -> (String, Signature) {
        let choices = self.choices;
        let (local, width) = (choices.pick(&GROUP_SHAPES), 1 + choices.below(3));
        let (element, stride) = (Type::stored(choices), width + choices.below(2));
        let memory = Memory {
            inputs: [a.clone(), self.input("b")],
            slots: Slots { element, width, stride, planar: choices.one_in(3) },
            has_atomics: choices.one_in(2),
            tile: choices.one_in(2).then(|| Type::any(choices)),
            sharing: Cell::new([Sharing::Own; 2]),
        };
        let access = |place: &Place<'_>| memory.access(place);
        let mut place =
            Place { access: Some(&access), ..self.place(vec![("n".to_owned(), Type::UINT)]) };
        place.scope.counters.extend(["x", "y", "id", "id", "id", "l", "l", "g"].map(String::from));

        let mut body = self.ids(local) + FUNCTION_START;
        body += &self.variables(&mut place, element);
        body += &memory.inputs[0].load(&place);
        let helper = choices.pick(&self.helpers);
        body += &place.mix(&place.scope.call(&helper, 0), helper.result);
        if let Some(ty) = memory.tile {
            let (size, value) = (local.iter().product::<u32>(), place.scope.value(ty, 1));
            body += &format!(
                "local {ty} tile[{size}];\nlocal uint tally[4];\ntile[l] = {value};\n\
                 for (i0 = l; i0 < 4; i0 += size) tally[i0] = n;\n"
            );
            body += &self.phases(&place, &memory);
        }
        // No barrier follows, so work-items may leave one by one.
        place.exits = vec![
            "goto end;".to_owned(),
            "{ MARK(sums + id, 4, WRITE); sums[id] = h; return; }".to_owned(),
        ];
        let (carried, ty) = choices.pick(&place.scope.variables[..4]);
        body += &place.repetition(1, &carried, ty);
        body += &place.block(2, if memory.tile.is_some() { 2 } else { 4 });
        body += &memory.store(&place);
        body.extend(memory.has_atomics.then(|| atomic(&place)));
        let text = format!(
            "#undef SLOT\n#define SLOT(l) {}\n\
             kernel void {name}({}, {}, global {element}* out, uint first, global uint* counters, \
             global uint* sums, uint n TWIN_PARAMETERS) {{\n\
             {body}end:\n{}MARK(sums + id, 4, WRITE);\nsums[id] = h;\n}}\n\n",
            self.slot(local),
            memory.inputs[0].parameters(),
            memory.inputs[1].parameters(),
            place.mix_all()
        );
        (text, Signature { name, local, slots: memory.slots, has_atomics: memory.has_atomics })
    }

    fn ids(&self, [width, height, depth]: [u32; 3]) -> String {
        let size = if self.choices.one_in(2) {
            (width * height * depth).to_string()
        } else {
            "get_local_size(0) * get_local_size(1) * get_local_size(2)".to_owned()
        };
        format!(
            "const uint x = get_global_id(0) - get_global_offset(0), y = get_global_id(1), g = GROUP;\n\
             const uint across = get_global_size(0), down = get_global_size(1) * {depth};\n\
             const uint id = (y * {depth} + get_local_id(2)) * across + x, items = across * down, size = {size};\n\
             const uint l = get_local_id(0) + {width} * (get_local_id(1) + {height} * get_local_id(2));\n\
             uint mine = SLOT(l), h = get_global_id(0);\n"
        )
    }

    /// The slot of the work-item `l` of this group. No two work-items of a launch have the same.
    fn slot(&self, [width, height, depth]: [u32; 3]) -> String {
        let column = format!("((uint)get_group_id(0) * {width} + (l) % {width})");
        let row = format!("((uint)get_group_id(1) * {} + (l) / {width})", height * depth);
        match self.choices.below(6) {
            0 => "(g * size + (l))".to_owned(),
            1 => "(items - 1 - g * size - (l))".to_owned(),
            2 => "((l) * (items / size) + g)".to_owned(),
            3 => format!("({column} * down + {row})"),
            _ => format!("({row} * across + {column})"),
        }
    }

    /// Declares a kernel's private variables, and adds them to its scope.
    fn variables(&self, place: &mut Place<'_>, element: Type) -> String {
        let (choices, scope) = (self.choices, &mut place.scope);
        scope.variables = vec![("h".to_owned(), Type::UINT)];
        let types = [element, Type::any(choices), Type::any(choices), Type::with_lanes(choices, 1)];
        let variables: Vec<_> = (0..).map(|n| format!("v{n}")).zip(types).collect();
        let mut text: String = variables
            .iter()
            .map(|(name, ty)| format!("{ty} {name} = {};\n", scope.value(*ty, 0)))
            .collect();
        let fields: Vec<_> = self.fields.iter().map(|(_, ty)| scope.value(*ty, 0)).collect();
        text += &format!("Record$ s = {{{}}};\n", fields.join(", "));
        // An assignment to `h` would lose what has entered it.
        scope.variables = [variables, self.fields_of("s")].concat();
        let own = choices.pick(&types);
        text += &format!("{own} own[4] = {{{}, {}}};\n", scope.constant(own), scope.value(own, 0));
        scope.own = Some(own);
        text
    }

    /// Stretches of code between barriers, which a whole group may repeat or skip.
    fn phases(&self, place: &Place<'_>, memory: &Memory) -> String {
        let choices = self.choices;
        let phase = |place: &Place<'_>| {
            let out = choices.pick(&[Sharing::Own, Sharing::Own, Sharing::Read]);
            memory.sharing.set([
                out,
                choices.pick(&[Sharing::Own, Sharing::Read, Sharing::Read, Sharing::Update]),
            ]);
            let turn = if choices.one_in(2) {
                format!("mine = SLOT((l + {}) % size);\n", choices.below(9))
            } else {
                String::new()
            };
            format!("{turn}{}{}BARRIER;\n", memory.access(place), place.block(1, 1))
        };
        let (inner, i) = place.in_loop();
        let phases = match choices.below(4) {
            0 => format!(
                "for ({i} = 0; {i} < (g + n) % 4; {i}++) {{\n{}{}}}\n",
                phase(&inner),
                phase(&inner)
            ),
            1 => format!("{}if ((g + n) % 3) {{\n{}}}\n", phase(place), phase(place)),
            _ => [phase(place), phase(place)].concat(),
        };
        memory.sharing.set([Sharing::Own, Sharing::Read]);
        format!("BARRIER;\n{phases}")
    }
}
