//! Reads the JSON of PyTorch's profiler, in its older spellings and for ROCm too.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use dovetail_engine::{MeasuredKernel, TransferKind};
use dovetail_model::excerpt;
use flate2::bufread::MultiGzDecoder;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::events::{
    Activity, Call, CallKind, Correlation, Events, Gpu, Ns, Span, WaitDetail, Work, grid,
};
use super::json::{Values, first};
use crate::files::Metered;

/// Versions differ in whether a field is a number or a string, so each is read when it is needed.
type Field<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "an event in braces")]
struct Event<'a> {
    #[serde(borrow)]
    ph: Field<'a>,
    cat: Field<'a>,
    name: Field<'a>,
    pid: Field<'a>,
    tid: Field<'a>,
    ts: Field<'a>,
    dur: Field<'a>,
    args: Field<'a>,
}

#[derive(Default, Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    device: Field<'a>,
    stream: Field<'a>,
    correlation: Field<'a>,
    grid: Field<'a>,
    block: Field<'a>,
    #[serde(rename = "registers per thread")]
    registers: Field<'a>,
    #[serde(rename = "shared memory")]
    shared: Field<'a>,
    bytes: Field<'a>,
    size: Field<'a>,
    direction: Field<'a>,
    wait_on_stream: Field<'a>,
    wait_on_cuda_event_record_corr_id: Field<'a>,
}

/// The keys of a device file, each with the names that the profiler has had for it.
const PROPERTIES: [(&str, &[&str]); 6] = [
    ("units", &["numSms"]),
    ("items_per_unit", &["maxThreadsPerMultiprocessor"]),
    ("items_per_group", &["maxThreadsPerBlock"]),
    ("registers_per_unit", &["regsPerMultiprocessor"]),
    ("local_bytes", &["sharedMemPerMultiprocessor", "maxSharedMemoryPerMultiProcessor"]),
    ("local_bytes_per_group", &["sharedMemPerBlockOptin"]),
];

pub fn read(file: File, events: &mut Events) -> Result<(), String> {
    let mut file = BufReader::with_capacity(1 << 16, Metered::new(file));
    let is_gzipped = file.fill_buf().map_err(|error| error.to_string())?.starts_with(&[0x1f, 0x8b]);
    let input: Box<dyn Read> =
        if is_gzipped { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut values = Values::new(input)?;
    match values.peek()? {
        None => return Err("it is empty".to_owned()),
        Some(b'[') => read_events(&mut values, events)?,
        Some(b'{') => read_parts(&mut values, events)?,
        Some(_) => return Err("it is not JSON, as a trace of PyTorch's profiler is".to_owned()),
    }
    // Reading to the end also checks gzip's sum.
    values.peek()?.map_or(Ok(()), |_| Err(values.fault("something follows the end of the JSON")))
}

fn read_parts(values: &mut Values, events: &mut Events) -> Result<(), String> {
    let mut has_events = false;
    values.expect("{")?;
    let mut is_over = values.skip(b'}')?;
    while !is_over {
        let key: String = values.take(&mut |text| first(text).map(|(key, end)| (Ok(key), end)))?;
        values.expect(":")?;
        if key == "traceEvents" {
            has_events = true;
            read_events(values, events)?;
        } else {
            values.take(&mut |text| {
                let (value, end) = first::<&RawValue>(text)?;
                if ["deviceProperties", "computeProperties"].contains(&key.as_str()) {
                    let all: Value = serde_json::from_str(value.get()).unwrap_or_default();
                    events.gpus =
                        (0..).zip(all.as_array().into_iter().flatten()).map(gpu).collect();
                }
                Ok((Ok(()), end))
            })?;
        }
        is_over = values.expect(",}")? == b'}' || values.skip(b'}')?;
    }
    let lack = "it has no `traceEvents`, so it is no trace of PyTorch's profiler";
    if has_events { Ok(()) } else { Err(lack.to_owned()) }
}

fn gpu((index, properties): (i64, &Value)) -> Gpu {
    let number = |names: &[&str]| names.iter().find_map(|name| properties[name].as_i64());
    Gpu {
        id: number(&["id"]).unwrap_or(index),
        name: properties["name"].as_str().unwrap_or_default().to_owned(),
        version: [number(&["computeMajor", "major"]), number(&["computeMinor", "minor"])],
        warp: number(&["warpSize"]),
        keys: PROPERTIES.iter().filter_map(|(key, names)| Some((*key, number(names)?))).collect(),
    }
}

fn read_events(values: &mut Values, events: &mut Events) -> Result<(), String> {
    values.expect("[")?;
    // Some versions leave a comma after the last event.
    while !values.skip(b']')? {
        values.take(&mut |text| {
            let (event, end) = first::<Event>(text)?;
            let named = |cause| format!("the event `{}`: {cause}", excerpt(&decoded(event.name)));
            Ok((add(&event, events).map_err(named), end))
        })?;
        events.check_size()?;
        if values.expect(",]")? == b']' {
            break;
        }
    }
    Ok(())
}

enum Category {
    Kernel,
    Copy,
    Fill,
    Call,
    Wait,
    Range,
}

fn category(event: &Event) -> Option<Category> {
    let is = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(text(event.cat)));
    let name = text(event.name);
    Some(match text(event.ph) {
        "X" if is(&["kernel"]) => Category::Kernel,
        "X" if is(&["cuda_runtime", "cuda_driver", "runtime", "mtia_runtime"]) => Category::Call,
        "X" if is(&["gpu_memcpy", "memcpy"]) => Category::Copy,
        "X" if is(&["gpu_memset", "memset"]) => Category::Fill,
        "X" if is(&["cuda_sync"]) => Category::Wait,
        "X" if is(&["user_annotation"]) => Category::Range,
        "X" if is(&["cpu_op", "operator"]) && name.starts_with("ProfilerStep") => Category::Range,
        "X" if is(&["mtia_ccp_events"]) && name == "dma_request" => Category::Copy,
        "X" if is(&["mtia_ccp_events"]) && !name.starts_with("event_") => Category::Kernel,
        _ => return None,
    })
}

fn add(event: &Event, events: &mut Events) -> Result<(), String> {
    let Some(category) = category(event) else { return Ok(()) };
    let span = || Span::new(time(event.ts, "ts")?, time(event.dur, "dur")?);
    let arguments: Arguments = match event.args.filter(|_| !matches!(category, Category::Range)) {
        Some(raw) => serde_json::from_str(raw.get()).map_err(|_| "its `args` are damaged")?,
        None => Arguments::default(),
    };
    let id = integer(arguments.correlation).unwrap_or(0);
    let (correlation, name) = (Correlation { process: 0, id }, text(event.name));
    let bytes = integer(arguments.bytes.or(arguments.size)).map_or(0, |it| it.max(0) as u64);
    let transfer = |kind| Work::Transfer { kind, bytes, is_pageable: name.contains("Pageable") };
    let work = match category {
        Category::Kernel => {
            let kernel = MeasuredKernel {
                name: events.name(name, || decoded(event.name)),
                grid: grid([sizes(arguments.grid)?, sizes(arguments.block)?])?,
                registers: amount(arguments.registers, "registers per thread")?,
                shared_bytes: amount(arguments.shared, "shared memory")?,
            };
            events.kernel(kernel)
        }
        Category::Copy => transfer(direction(name, text(arguments.direction))),
        Category::Fill => transfer(TransferKind::Fill),
        Category::Call => {
            events.calls.push(Call { span: span()?, correlation, kind: CallKind::of(name) });
            return Ok(());
        }
        Category::Wait => {
            events.waits.insert(correlation, wait_detail(&arguments));
            return Ok(());
        }
        Category::Range => {
            // A range that was still open when the profiler stopped has no sound length.
            span().into_iter().for_each(|span| events.add_range(&decoded(event.name), span));
            return Ok(());
        }
    };
    let device = integer(arguments.device).or_else(|| last_integer(event.pid)).unwrap_or(0);
    let stream = integer(arguments.stream).or_else(|| last_integer(event.tid)).unwrap_or(0);
    events.activities.push(Activity { span: span()?, device, stream, correlation, work });
    Ok(())
}

fn direction(name: &str, stated: &str) -> TransferKind {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part) || stated == *part);
    if has(&["HtoD", "HtoA", "HostToDevice", "HOST_TO_DEVICE"]) {
        TransferKind::Write
    } else if has(&["DtoH", "AtoH", "DeviceToHost", "DEVICE_TO_HOST"]) {
        TransferKind::Read
    } else {
        TransferKind::Copy
    }
}

fn wait_detail(arguments: &Arguments) -> WaitDetail {
    let known = |field| integer(field).filter(|id| (0..u32::MAX.into()).contains(id));
    WaitDetail {
        device: known(arguments.device),
        stream: known(arguments.stream),
        event_stream: known(arguments.wait_on_stream),
        record: known(arguments.wait_on_cuda_event_record_corr_id),
    }
}

/// A value as it is written, without the quotes of a string.
fn text(field: Field<'_>) -> &str {
    field.map_or("", |raw| raw.get().trim_matches('"'))
}

fn decoded(field: Field) -> String {
    field.and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
}

fn integer(field: Field) -> Option<i64> {
    whole(text(field))
}

fn whole(text: &str) -> Option<i64> {
    let text = text.trim().trim_matches('"');
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// Older versions write `stream 7`.
fn last_integer(field: Field) -> Option<i64> {
    whole(text(field).rsplit(' ').next()?)
}

fn amount(field: Field, name: &str) -> Result<u32, String> {
    let amount = field.map_or(Some(0), |_| integer(field)?.try_into().ok());
    amount.ok_or_else(|| format!("its `{name}` is `{}`, which is no count", excerpt(text(field))))
}

/// Zeros where the trace has none.
fn sizes(field: Field) -> Result<[i64; 3], String> {
    let mut sizes = [field.is_some().into(); 3];
    let listed = field.map(|_| text(field).trim_matches(['[', ']']));
    for (axis, size) in listed.into_iter().flat_map(|it| it.split(',')).enumerate() {
        let (place, size) = sizes.get_mut(axis).zip(whole(size)).ok_or_else(|| {
            format!("`{}` is not the three sizes of a grid or a block", excerpt(text(field)))
        })?;
        *place = size;
    }
    Ok(sizes)
}

/// From microseconds. Since 1970 they have more digits than a float, so the two parts are read apart.
fn time(field: Field, name: &str) -> Result<Ns, String> {
    let written = text(field);
    let (whole, fraction) = written.split_at(written.find('.').unwrap_or(written.len()));
    let exact = || {
        let fraction: f64 = if fraction.is_empty() { 0.0 } else { fraction.parse().ok()? };
        let sign = if written.starts_with('-') { -1e3 } else { 1e3 };
        whole.parse::<Ns>().ok()?.checked_mul(1000)?.checked_add((fraction * sign).round() as Ns)
    };
    let rough = || {
        written.parse().ok().filter(|us: &f64| us.is_finite()).map(|us| (us * 1e3).round() as Ns)
    };
    let time = if written.contains(['e', 'E']) { rough() } else { exact().or_else(rough) };
    time.ok_or_else(|| match field {
        Some(_) => format!("its `{name}` is `{}`, which is no time", excerpt(written)),
        None => format!("it has no `{name}`"),
    })
}
