//! Hands each call of the program to its function, and makes the answer.

use opencl_sys::*;

use super::arguments::{Words, store};
use super::failure::{Failure, Result};
use super::objects::{Context, Event, Handle, Kernel, Memory, Program, Queue, Sampler};
use super::settings::{DUE, NEXT_DUE, ROOTS};
use super::state::{Platform, release, retain, set_destructor};
use super::{
    buffers, builds, contexts, device, events, images, kernels, launches, maps, programs, transfers,
};
use crate::api::{Answer, Api, Call};
use crate::session::Session;

/// A function that gives its error code.
fn with_status(name: &str) -> Option<fn(&mut Platform, Words) -> Result> {
    Some(match name {
        "clGetPlatformIDs" => device::platforms,
        "clGetPlatformInfo" => device::platform_info,
        "clGetDeviceIDs" => device::devices,
        "clGetDeviceInfo" => device::info,
        "clRetainDevice" | "clReleaseDevice" | "clRetainDeviceEXT" | "clReleaseDeviceEXT" => {
            device::check
        }
        "clCreateSubDevices" | "clCreateSubDevicesEXT" => device::partition,
        "clGetDeviceAndHostTimer" => events::timers,
        "clGetHostTimer" => events::host_timer,
        "clUnloadCompiler" | NEXT_DUE => |_, _| Ok(()),
        "clUnloadPlatformCompiler" => {
            |platform, [handle, ..]| platform.handles.check_platform(handle)
        }

        "clRetainContext" => retain::<Context>,
        "clRetainCommandQueue" => retain::<Queue>,
        "clRetainMemObject" => retain::<Memory>,
        "clRetainSampler" => retain::<Sampler>,
        "clRetainProgram" => retain::<Program>,
        "clRetainKernel" => retain::<Kernel>,
        "clRetainEvent" => retain::<Event>,
        "clReleaseContext" => release::<Context>,
        "clReleaseCommandQueue" => release::<Queue>,
        "clReleaseMemObject" => release::<Memory>,
        "clReleaseSampler" => release::<Sampler>,
        "clReleaseProgram" => release::<Program>,
        "clReleaseKernel" => release::<Kernel>,
        "clReleaseEvent" => release::<Event>,
        "clSetContextDestructorCallback" => set_destructor::<Context>,
        "clSetMemObjectDestructorCallback" => set_destructor::<Memory>,
        "clSetProgramReleaseCallback" => set_destructor::<Program>,

        "clGetContextInfo" => contexts::info,
        "clGetCommandQueueInfo" => contexts::queue_info,
        "clSetDefaultDeviceCommandQueue" => contexts::set_default_queue,
        "clFlush" => contexts::flush,
        "clFinish" => contexts::finish,
        "clGetMemObjectInfo" => buffers::info,
        "clGetSupportedImageFormats" => images::supported_formats,
        "clGetImageInfo" => images::info,
        "clGetSamplerInfo" => images::sampler_info,

        "clBuildProgram" => builds::build,
        "clCompileProgram" => builds::compile,
        "clSetProgramSpecializationConstant" => programs::specialise,
        "clGetProgramInfo" => programs::info,
        "clGetProgramBuildInfo" => programs::build_info,
        "clCreateKernelsInProgram" => kernels::create_all,
        "clSetKernelArg" => kernels::set_argument,
        "clGetKernelInfo" => kernels::info,
        "clGetKernelArgInfo" => kernels::argument_info,
        "clGetKernelWorkGroupInfo" => kernels::group_info,
        "clGetKernelSubGroupInfo" | "clGetKernelSubGroupInfoKHR" => kernels::sub_group_info,
        "clEnqueueNDRangeKernel" => launches::nd_range,
        "clEnqueueTask" => launches::task,

        "clEnqueueReadBuffer" => transfers::buffer::<CL_COMMAND_READ_BUFFER>,
        "clEnqueueWriteBuffer" => transfers::buffer::<CL_COMMAND_WRITE_BUFFER>,
        "clEnqueueReadBufferRect" => transfers::buffer_rectangle::<CL_COMMAND_READ_BUFFER_RECT>,
        "clEnqueueWriteBufferRect" => transfers::buffer_rectangle::<CL_COMMAND_WRITE_BUFFER_RECT>,
        "clEnqueueReadImage" => transfers::image::<CL_COMMAND_READ_IMAGE>,
        "clEnqueueWriteImage" => transfers::image::<CL_COMMAND_WRITE_IMAGE>,
        "clEnqueueCopyBuffer" => transfers::copy_buffer,
        "clEnqueueCopyBufferRect" => transfers::copy_rectangle,
        "clEnqueueCopyImage" => transfers::copy_image,
        "clEnqueueCopyImageToBuffer" => transfers::copy_image_to_buffer,
        "clEnqueueCopyBufferToImage" => transfers::copy_buffer_to_image,
        "clEnqueueFillBuffer" => transfers::fill_buffer,
        "clEnqueueFillImage" => transfers::fill_image,
        "clEnqueueMigrateMemObjects" => transfers::migrate,
        "clEnqueueUnmapMemObject" => maps::unmap,

        "clWaitForEvents" => events::wait,
        "clSetUserEventStatus" => events::set_user_event,
        "clSetEventCallback" => events::set_callback,
        "clGetEventInfo" => events::info,
        "clGetEventProfilingInfo" => events::profiling_info,
        "clEnqueueMarkerWithWaitList" => events::marker,
        "clEnqueueBarrierWithWaitList" => events::barrier,
        "clEnqueueMarker" => events::old_marker,
        "clEnqueueBarrier" => events::old_barrier,
        "clEnqueueWaitForEvents" => events::old_wait,
        _ => return None,
    })
}

type Maker = fn(&mut Platform, Words) -> Result<Handle>;

/// A function that gives an object or an address, and the argument through which its error code goes.
fn with_object(name: &str) -> Option<(Maker, Option<usize>)> {
    let lacking: Maker = |_, _| Err(CL_INVALID_OPERATION.into());
    let (maker, code_at): (Maker, usize) = match name {
        "clCreateContext" => (contexts::create, 5),
        "clCreateContextFromType" => (contexts::create_from_type, 4),
        "clCreateCommandQueue" => (contexts::create_queue, 3),
        "clCreateCommandQueueWithProperties" => (contexts::create_queue_with_properties, 3),
        "clCreateBuffer" => (buffers::create, 4),
        "clCreateBufferWithProperties" => (buffers::create_with_properties, 5),
        "clCreateSubBuffer" => (buffers::create_part, 4),
        "clCreateImage" => (images::create, 5),
        "clCreateImageWithProperties" => (images::create_with_properties, 6),
        "clCreateImage2D" => (images::create_2d, 7),
        "clCreateImage3D" => (images::create_3d, 9),
        "clCreateSampler" => (images::create_sampler, 4),
        "clCreateSamplerWithProperties" => (images::create_sampler_with_properties, 2),
        "clCreateProgramWithSource" => (programs::with_source, 4),
        "clCreateProgramWithIL" => (programs::with_intermediate, 3),
        "clCreateProgramWithBinary" => (programs::with_binary, 6),
        "clCreateProgramWithBuiltInKernels" => (programs::with_built_ins, 4),
        "clLinkProgram" => (builds::link, 8),
        "clCreateKernel" => (kernels::create, 2),
        "clCloneKernel" => (kernels::clone, 1),
        "clCreateUserEvent" => (events::create_user_event, 1),
        "clEnqueueMapBuffer" => (maps::map_buffer, 9),
        "clEnqueueMapImage" => (maps::map_image, 11),

        "clSVMAlloc" => return Some((lacking, None)),
        "clCreateEventFromGLsyncKHR" => (lacking, 2),
        "clCreateFromGLBuffer" | "clCreateFromGLRenderbuffer" | "clCreateEventFromEGLSyncKHR" => {
            (lacking, 3)
        }
        "clCreatePipe"
        | "clCreateFromGLTexture"
        | "clCreateFromGLTexture2D"
        | "clCreateFromGLTexture3D"
        | "clCreateFromEGLImageKHR" => (lacking, 5),
        _ => return None,
    };
    Some((maker, Some(code_at)))
}

/// What the function `name` is for, if the platform does not advertise that.
fn lacked(name: &str) -> Option<&'static str> {
    let marks = [
        ("SVM", "shared virtual memory"),
        ("KernelExecInfo", "shared virtual memory"),
        ("Pipe", "pipes"),
        ("NativeKernel", "native kernels"),
        ("GL", "objects that are shared with OpenGL"),
        ("SetCommandQueueProperty", "way to change a queue"),
    ];
    marks.into_iter().find(|(mark, _)| name.contains(mark)).map(|(_, what)| what)
}

impl Platform {
    fn begin(&mut self, Call { name, words, .. }: &Call) -> Result<u64> {
        match (with_status(name), with_object(name), lacked(name)) {
            (Some(function), ..) => function(self, *words).map(|()| 0),
            (_, Some((function, _)), None) => function(self, *words),
            (.., what) => Err(Failure::lacking(what.unwrap_or("such function"))),
        }
    }

    /// What `call` gives, unless it must wait.
    fn attempt(&mut self, call: &Call) -> Result<Option<u64>> {
        let (wait, value) = match self.waiting.remove(&call.thread) {
            Some(waiting) => waiting,
            None => match (self.begin(call), self.wait.take()) {
                (Ok(value), Some(wait)) => (wait, value),
                (outcome, _) => return outcome.map(Some),
            },
        };
        if self.is_over(&wait)? {
            return Ok(Some(value));
        }
        self.waiting.insert(call.thread, (wait, value));
        Ok(None)
    }
}

impl Api for Platform {
    fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    fn call(&mut self, call: &Call) -> Answer {
        (self.handles.platform, self.handles.device) =
            (call.words[ROOTS], call.words[ROOTS].wrapping_add(8));
        let outcome = self.attempt(call);
        self.session.shares_memory = !self.in_flight.is_empty();
        let (value, code) = match outcome {
            Ok(None) => return Answer::Later(1),
            Ok(Some(value)) => (value, CL_SUCCESS),
            Err(failure) => {
                self.tell(&call.name, &failure);
                (failure.made, failure.code)
            }
        };
        // A bad address here is past telling.
        let process = &self.session.process;
        if let Some(callback) = self.due.pop_front() {
            _ = store(process, call.words[DUE], &callback[..]);
        }
        Answer::Value(match with_object(&call.name) {
            Some((_, code_at)) => {
                _ = store(process, code_at.map_or(0, |at| call.words[at]), code);
                value
            }
            None => i64::from(code) as u64,
        })
    }

    fn attend(&mut self) {
        self.show_results();
    }
}
