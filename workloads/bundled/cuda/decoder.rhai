// A language model's feed-forward layers for one token in CUDA, with 8-bit weights and warp shuffles
let width = param("width", 1024);   // of the token's vector; the hidden one has three times as many
let layers = param("layers", 4);    // each with weights of its own
require(width > 0 && width % 8 == 0 && width <= 16384, "width must be a multiple of 8, up to 16384");
require(layers >= 0, "layers cannot be negative");

let program = build("decoder.cu");
let token = random("token", "f32", width, #{ min: -1, max: 1 });
let x = zeros("x", "f32", width);
let scaled = zeros("scaled", "f32", width);
let hidden = zeros("hidden", "f32", 3 * width);

let q = queue();
q.copy(token, x);
for layer in 0..layers {
    let weights = [];
    for name in ["gates", "ups", "downs"] {
        weights.push(random(`${name}${layer}`, "i8", 3 * width * width, #{ min: -127, max: 127 }));
    }
    q.launch_grid(program.kernel("normalise"), [1], [32, 8], [x, scaled, width]);
    q.launch_grid(program.kernel("expand"), [3 * width / 8], [32, 8], [weights[0], weights[1], scaled, hidden, width]);
    q.launch_grid(program.kernel("contract"), [width / 8], [32, 8], [weights[2], hidden, x, 3 * width]);
}
