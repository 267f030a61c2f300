//! Turns a picture into a PDF of one page, with vector shapes and text that stays text.

use std::collections::BTreeMap;
use std::io;

use ab_glyph::{Font, FontRef};
use pdf_writer::types::{CidFontType, FontFlags, LineJoinStyle, SystemInfo, UnicodeCmap};
use pdf_writer::{Content, Filter, Name, Pdf, Rect, Ref, Str};
use subsetter::GlyphRemapper;

use super::canvas::{FONT_FILES, Pen, Picture, Point, Shape};

const POINTS_PER_PIXEL: f32 = 0.75;
/// The regular and the bold font. The prefix says that each is a subset.
const FONTS: [Name; 2] = [Name(b"DOVETA+DejaVuSans"), Name(b"DOVETB+DejaVuSans-Bold")];
const IDENTITY: SystemInfo =
    SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

/// The letters of one font that a picture uses, by their numbers in the subset.
#[derive(Default)]
struct Used {
    glyphs: GlyphRemapper,
    letters: BTreeMap<u16, char>,
}

pub(super) fn pdf(picture: &Picture) -> io::Result<Vec<u8>> {
    let [width, height] = [picture.width, picture.height].map(|it| it as f32 * POINTS_PER_PIXEL);
    let (mut content, mut used) = (Content::new(), <[Used; 2]>::default());
    content.transform([POINTS_PER_PIXEL, 0.0, 0.0, -POINTS_PER_PIXEL, 0.0, height]);
    content.set_line_join(LineJoinStyle::RoundJoin);
    picture.shapes.iter().for_each(|shape| paint(&mut content, shape, &mut used));

    let (mut file, mut next) = (Pdf::new(), Ref::new(1));
    let [catalog, pages, page, shapes] = std::array::from_fn(|_| next.bump());
    let mut fonts = Vec::new();
    for (bold, used) in used.iter().enumerate().filter(|(_, it)| !it.letters.is_empty()) {
        fonts.push((FONTS[bold], embed(&mut file, &mut next, bold, used)?));
    }
    file.catalog(catalog).pages(pages);
    file.pages(pages).kids([page]).count(1);
    file.page(page)
        .parent(pages)
        .media_box(Rect::new(0.0, 0.0, width, height))
        .contents(shapes)
        .resources()
        .fonts()
        .pairs(fonts);
    compressed(&mut file, shapes, &content.finish());
    Ok(file.finish())
}

fn compressed(file: &mut Pdf, id: Ref, bytes: &[u8]) {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::ZlibEncoder::new(bytes, flate2::Compression::default());
    std::io::copy(&mut encoder, &mut packed).expect("memory can be read and written");
    file.stream(id, &packed).filter(Filter::FlateDecode);
}

fn paint(content: &mut Content, shape: &Shape, used: &mut [Used; 2]) {
    let (Shape::Rectangle(_, colour)
    | Shape::Line(_, _, colour)
    | Shape::Polygon(_, colour)
    | Shape::Disc(_, _, colour)
    | Shape::Text(_, _, Pen { colour, .. })) = shape;
    let (red, green, blue) = colour.shares();
    match shape {
        Shape::Line(..) => content.set_stroke_rgb(red, green, blue),
        _ => content.set_fill_rgb(red, green, blue),
    };
    match shape {
        Shape::Rectangle(area, _) => {
            let [x, y, width, height] = [area.left, area.top, area.width(), area.height()];
            content.rect(short(x), short(y), short(width), short(height)).fill_nonzero();
        }
        Shape::Line(points, width, _) => {
            path(content, points).set_line_width(short(*width)).stroke();
        }
        Shape::Polygon(points, _) => _ = path(content, points).fill_nonzero(),
        Shape::Disc((x, y), radius, _) => {
            let corner = |step: u8| {
                let (sine, cosine) = (f64::from(step) * std::f64::consts::TAU / 32.0).sin_cos();
                (x + radius * cosine, y + radius * sine)
            };
            path(content, &Vec::from_iter((0..32).map(corner))).fill_nonzero();
        }
        Shape::Text(text, at, pen) => {
            write(content, text, *at, *pen, &mut used[usize::from(pen.bold)])
        }
    }
}

/// A hundredth of a pixel is finer than any print.
fn short(length: f64) -> f32 {
    ((length * 100.0).round() / 100.0) as f32
}

fn path<'a>(content: &'a mut Content, points: &[Point]) -> &'a mut Content {
    for (index, &(x, y)) in points.iter().enumerate() {
        let to = if index == 0 { Content::move_to } else { Content::line_to };
        to(content, short(x), short(y));
    }
    content
}

fn write(content: &mut Content, text: &str, (x, y): Point, pen: Pen, used: &mut Used) {
    let number = |letter: char| {
        let number = used.glyphs.remap(pen.font().glyph_id(letter).0);
        used.letters.entry(number).or_insert(letter);
        number.to_be_bytes()
    };
    let (numbers, start) = (Vec::from_iter(text.chars().flat_map(number)), pen.start(text));
    let place = match pen.upright {
        true => [0.0, -1.0, -1.0, 0.0, short(x), short(y - start)],
        false => [1.0, 0.0, 0.0, -1.0, short(x + start), short(y)],
    };
    content.begin_text().set_font(FONTS[usize::from(pen.bold)], short(pen.size));
    content.set_text_matrix(place).show(Str(&numbers)).end_text();
}

/// Writes the `used` letters of a font, as publishers ask, and gives the font's id.
fn embed(file: &mut Pdf, next: &mut Ref, bold: usize, used: &Used) -> io::Result<Ref> {
    let [id, descendant, descriptor, outlines, meanings] = std::array::from_fn(|_| next.bump());
    let pen = Pen { bold: bold == 1, size: 1000.0, ..Pen::LABEL };
    let font: &FontRef = pen.font();
    let [ascent, descent] =
        [font.ascent_unscaled(), font.descent_unscaled()].map(|it| it * pen.zoom() as f32);
    file.type0_font(id)
        .base_font(FONTS[bold])
        .encoding_predefined(Name(b"Identity-H"))
        .descendant_font(descendant)
        .to_unicode(meanings);
    let mut letters = UnicodeCmap::new(Name(b"Letters"), IDENTITY);
    {
        let mut glyphs = file.cid_font(descendant);
        glyphs.subtype(CidFontType::Type2).base_font(FONTS[bold]).system_info(IDENTITY);
        glyphs.font_descriptor(descriptor).cid_to_gid_map_predefined(Name(b"Identity"));
        let mut widths = glyphs.widths();
        for (&number, &letter) in &used.letters {
            widths.consecutive(number, [short(pen.advance(letter))]);
            letters.pair(number, letter);
        }
    }
    file.cmap(meanings, &letters.finish());
    file.font_descriptor(descriptor)
        .name(FONTS[bold])
        .flags(FontFlags::SYMBOLIC)
        .bbox(Rect::new(-1000.0, descent, 2000.0, ascent))
        .italic_angle(0.0)
        .ascent(ascent)
        .descent(descent)
        .cap_height(ascent)
        .stem_v(80.0)
        .font_file2(outlines);
    let subset =
        subsetter::subset(FONT_FILES[bold](), 0, &used.glyphs).map_err(io::Error::other)?;
    compressed(file, outlines, &subset);
    Ok(id)
}
