//! The functions of `libcuda.so.1` that we call, with the signatures of `cuda.h`.
//!
//! cudarc supplies the types, but its loader is not used. That tries `libcuda.so` first, which may
//! be a toolkit's stub, and it returns an enum that cannot hold a newer driver's error codes.

#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use std::{
    ffi::{c_char, c_int, c_uint, c_void},
    sync::LazyLock,
};

use cudarc::driver::sys::{
    CUcontext, CUdevice, CUdevice_attribute, CUdeviceptr, CUfunction, CUfunction_attribute,
    CUlaunchConfig, CUmodule, CUstream, CUuuid,
};
use libloading::Library;

/// The error that stands for a driver that is absent.
pub(super) const NO_DRIVER: u32 = 35;
const CALL_NEEDS_NEWER_DRIVER: u32 = 36;

// SAFETY: this runs the driver's initialisers, in a child process that exists to do so.
static LIBRARY: LazyLock<Option<Library>> =
    LazyLock::new(|| unsafe { Library::new("libcuda.so.1") }.ok());

macro_rules! driver_functions {
    ($($name:ident($($parameter:ident: $type:ty),*);)+) => {
        $(pub(super) unsafe fn $name($($parameter: $type),*) -> Result<(), u32> {
            let library = LIBRARY.as_ref().ok_or(NO_DRIVER)?;
            // SAFETY: the signature is that of `cuda.h`, and the caller vouches for the arguments.
            let code = unsafe {
                let function = library.get::<unsafe extern "C" fn($($type),*) -> u32>(stringify!($name));
                function.map_err(|_| CALL_NEEDS_NEWER_DRIVER)?($($parameter),*)
            };
            if code == 0 { Ok(()) } else { Err(code) }
        })+
    };
}

driver_functions! {
    cuInit(flags: c_uint);
    cuDriverGetVersion(version: *mut c_int);
    cuDeviceGetCount(count: *mut c_int);
    cuDeviceGet(device: *mut CUdevice, ordinal: c_int);
    cuDeviceGetName(name: *mut c_char, length: c_int, device: CUdevice);
    cuDeviceGetUuid_v2(uuid: *mut CUuuid, device: CUdevice);
    cuDeviceGetAttribute(value: *mut c_int, attribute: CUdevice_attribute, device: CUdevice);
    cuDevicePrimaryCtxRetain(context: *mut CUcontext, device: CUdevice);
    cuCtxSetCurrent(context: CUcontext);
    cuCtxSynchronize();
    cuModuleLoadData(module: *mut CUmodule, image: *const c_void);
    cuModuleUnload(module: CUmodule);
    cuModuleGetFunction(function: *mut CUfunction, module: CUmodule, name: *const c_char);
    cuModuleGetGlobal_v2(
        address: *mut CUdeviceptr, size: *mut usize, module: CUmodule, name: *const c_char
    );
    cuMemAlloc_v2(address: *mut CUdeviceptr, size: usize);
    cuMemFree_v2(address: CUdeviceptr);
    cuMemcpyHtoD_v2(to: CUdeviceptr, from: *const c_void, size: usize);
    cuMemcpyDtoH_v2(to: *mut c_void, from: CUdeviceptr, size: usize);
    cuFuncSetAttribute(function: CUfunction, attribute: CUfunction_attribute, value: c_int);
    cuLaunchKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_memory: c_uint,
        stream: CUstream, arguments: *mut *mut c_void, extra: *mut *mut c_void
    );
    cuLaunchCooperativeKernel(
        function: CUfunction, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint,
        block_x: c_uint, block_y: c_uint, block_z: c_uint, shared_memory: c_uint,
        stream: CUstream, arguments: *mut *mut c_void
    );
    cuLaunchKernelEx(
        config: *const CUlaunchConfig, function: CUfunction, arguments: *mut *mut c_void,
        extra: *mut *mut c_void
    );
}
