//! Simulates a workload, and runs the same commands on a real device.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use dovetail_hardware::cuda::Gpu;
use dovetail_hardware::{RealDevice, validate};
use dovetail_model::trace::Trace;
use dovetail_model::{Error, Result, Spec};

use super::arguments::{Args, predict};
use super::rows::{Measured, Row, Rows, named};
use super::saved::Saved;
use crate::console;

const REPEATS: u16 = 9;

enum Driver {
    OpenCl(RealDevice),
    Cuda(Gpu),
}

struct Real {
    driver: Driver,
    name: String,
    model: Spec,
    empty_ns: f64,
}

pub struct Validator<'a> {
    args: &'a Args,
    saved: Option<Saved>,
    /// The devices for OpenCL and for CUDA, once they are named or needed.
    devices: [Option<Real>; 2],
}

impl Real {
    fn open(args: &Args, is_cuda: bool) -> Result<Real> {
        if is_cuda {
            let gpu = Gpu::open(args.cuda.as_deref())?;
            let (name, empty_ns) = (gpu.name().to_owned(), validate::cuda::empty_kernel_ns(&gpu)?);
            return Ok(Real {
                model: args.model(&name),
                driver: Driver::Cuda(gpu),
                name,
                empty_ns,
            });
        }
        let device = RealDevice::open(args.opencl.as_deref())?;
        let (name, empty_ns) = (device.name().to_owned(), validate::empty_kernel_ns(&device)?);
        let model = args.model(if device.is_cpu()? { "cpu" } else { &name });
        Ok(Real { driver: Driver::OpenCl(device), name, model, empty_ns })
    }

    /// No driver can stop a kernel, so the only way out of one that never ends is to end the process.
    fn measure(&self, args: &Args, trace: &Trace) -> Result<Vec<Measured>> {
        let (alive, watched) = channel();
        let patience = args.patience;
        std::thread::spawn(move || {
            let verdict = std::iter::repeat_with(|| {
                watched.recv_timeout(Duration::from_secs(patience.into()))
            });
            if verdict.filter_map(Result::err).next() == Some(RecvTimeoutError::Timeout) {
                console::say(format_args!(
                    "error: a kernel has run for {patience} s on the real device; its groups may wait \
                     for others that do not fit there. --patience allows longer"
                ));
                std::process::exit(1);
            }
        });
        let progress = |done, all| {
            let _ = alive.send(());
            console::progress("measuring", done as u64, all as u64);
        };
        let repeats = args.repeats.unwrap_or(REPEATS).into();
        let times = match &self.driver {
            Driver::OpenCl(device) => validate::time_trace(device, trace, repeats, &progress)?,
            Driver::Cuda(gpu) => validate::cuda::time_trace(gpu, trace, repeats, &progress)?,
        };
        let times = times.into_iter();
        Ok(times.map(|it| Measured::net(it.kernel, it.profiled_ns, self.empty_ns)).collect())
    }
}

impl<'a> Validator<'a> {
    pub fn new(args: &'a Args) -> Result<Self> {
        let named = |name: &Option<String>, is_cuda| {
            name.as_ref().map(|_| Real::open(args, is_cuda)).transpose()
        };
        let saved = args.from.as_deref().map(Saved::read).transpose()?;
        let devices = [named(&args.opencl, false)?, named(&args.cuda, true)?];
        Ok(Validator { args, saved, devices })
    }

    /// Adds the kernels of `workload` to `rows`, under the name `label`.
    pub fn compare(&mut self, workload: &Spec, label: &str, rows: &mut Rows) -> Result<()> {
        let (args, subject) = (self.args, self.args.subject(workload)?);
        if self.saved.is_none() {
            if subject.source().recording().is_some() {
                let advice =
                    "a recording has no kernels to run on a real device; use the workload itself";
                return Err(Error::input(advice).at(label));
            }
            subject.source().keep_journal();
        }
        let known = self.devices.iter().flatten().next();
        let mut model = known.map_or_else(|| args.model(""), |real| real.model.clone());
        // A workload that faults here would overrun or hang the real device.
        let mut outcome = predict(&subject, &model)?;
        crate::report::warn_of_departure(&outcome.report);
        let (measured, source) = match &self.saved {
            Some(saved) => (saved.of_workload(workload)?, saved.path.display().to_string()),
            None => {
                let trace = subject.source().take_trace();
                if trace.launches().next().is_none() {
                    return Err(Error::input(format!(
                        "`{label}` launches no OpenCL kernel and none of CUDA, so there is nothing \
                         to run on a real device"
                    )));
                }
                let real = self.device_for(&trace, label)?;
                if real.model != model {
                    model = real.model.clone();
                    outcome = predict(&subject, &model)?;
                }
                (real.measure(args, &trace)?, real.name.clone())
            }
        };
        let row = |(kernel, launches, predicted_ns): (String, u32, f64)| {
            let found = named(&measured, |it| &it.kernel, &kernel);
            if found.is_none() {
                console::say(format!("warning: {source} has no time for `{kernel}` of `{label}`"));
            }
            let measured = Measured { kernel, ..found?.clone() };
            Some(Row { workload: label.to_owned(), launches, predicted_ns, measured })
        };
        let kernels = outcome.schedule.mean_kernel_times().into_iter();
        rows.add(kernels.filter_map(row).collect(), &model, &source);
        Ok(())
    }

    fn device_for(&mut self, trace: &Trace, label: &str) -> Result<&Real> {
        let is_cuda = trace.programs.iter().any(|program| program.ptx.is_some());
        match (is_cuda, &self.args.opencl, &self.args.cuda) {
            (true, Some(_), None) => Err(Error::input(format!(
                "`{label}` is CUDA, which an OpenCL device cannot run; leave out --opencl, or add --cuda"
            ))),
            (false, None, Some(_)) => Err(Error::input(format!(
                "`{label}` is OpenCL, which CUDA's driver cannot run; name a device with --opencl"
            ))),
            _ => match &mut self.devices[usize::from(is_cuda)] {
                Some(real) => Ok(real),
                none => Ok(none.insert(Real::open(self.args, is_cuda)?)),
            },
        }
    }
}
