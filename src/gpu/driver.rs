//! The calls that we make of the CUDA driver. An error is its code.

#![allow(unsafe_code)]

use std::{
    ffi::{CStr, c_void},
    ptr::null_mut,
};

use cudarc::driver::sys::{
    self, CUdevice_attribute as Attribute, CUfunction_attribute as FunctionAttribute,
};

use super::driver_api as api;
use crate::model::{Arch, GpuInfo, KernelLaunch, Version};

const PORTABLE_CLUSTER: u32 = 8;

/// Proof that the library is there and has started.
pub(super) struct Driver(());

/// Proof that this thread has a context.
pub(super) struct CudaContext(());

pub(super) struct Module(sys::CUmodule);

/// An address in the device's memory.
#[derive(Clone, Copy)]
pub(super) struct Address(pub u64);

pub(super) struct Memory {
    pub address: Address,
    pub size: usize,
}

impl Driver {
    pub fn start() -> Result<Self, u32> {
        // SAFETY: it takes no pointer.
        unsafe { api::cuInit(0) }.map(Self)
    }

    pub fn count(&self) -> Result<i32, u32> {
        let mut count = 0;
        // SAFETY: the pointer is valid for the call.
        unsafe { api::cuDeviceGetCount(&mut count) }.map(|()| count)
    }

    /// A device, its UUID, and whether only one process may use it at a time.
    pub fn describe(&self, ordinal: i32) -> Result<(GpuInfo, [u8; 16], bool), u32> {
        let (mut device, mut version, mut name) = (0, 0, [0_u8; 256]);
        let mut uuid = sys::CUuuid { bytes: [0; 16] };
        // SAFETY: each pointer is valid for its call, and `name` is longer than the length given.
        unsafe {
            api::cuDeviceGet(&mut device, ordinal)?;
            api::cuDriverGetVersion(&mut version)?;
            api::cuDeviceGetName(name.as_mut_ptr().cast(), 255, device)?;
            api::cuDeviceGetUuid_v2(&mut uuid, device)?;
        }
        let attribute = |which| {
            let mut value = 0;
            // SAFETY: the pointer is valid for the call.
            unsafe { api::cuDeviceGetAttribute(&mut value, which, device) }.map(|()| value as u32)
        };
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let info = GpuInfo {
            name: name.to_string_lossy().into_owned(),
            arch: Arch::new(major * 10 + minor),
            driver: Version::from_cuda_number(version as u32),
        };
        let exclusive =
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_MODE).is_ok_and(|mode| mode != 0);
        Ok((info, uuid.bytes.map(|byte| byte.to_ne_bytes()[0]), exclusive))
    }

    /// A context on the first device, for the life of this process.
    pub fn context(&self) -> Result<CudaContext, u32> {
        let (mut device, mut context) = (0, null_mut());
        // SAFETY: each pointer is valid for its call.
        unsafe {
            api::cuDeviceGet(&mut device, 0)?;
            api::cuDevicePrimaryCtxRetain(&mut context, device)?;
            api::cuCtxSetCurrent(context).map(CudaContext)
        }
    }
}

impl CudaContext {
    pub fn load(&self, image: &[u8]) -> Result<Module, u32> {
        let mut module = null_mut();
        // SAFETY: the image is a whole file from nvcc, which states its own length.
        unsafe { api::cuModuleLoadData(&mut module, image.as_ptr().cast()) }
            .map(|()| Module(module))
    }

    pub fn allocate(&self, size: usize) -> Result<Memory, u32> {
        let mut address = 0;
        // SAFETY: the pointer is valid for the call.
        unsafe { api::cuMemAlloc_v2(&mut address, size) }?;
        Ok(Memory { address: Address(address), size })
    }

    pub fn synchronize(&self) -> Result<(), u32> {
        // SAFETY: it takes no pointer.
        unsafe { api::cuCtxSynchronize() }
    }
}

impl Module {
    pub fn function(&self, symbol: &CStr) -> Result<Function<'_>, u32> {
        let mut function = null_mut();
        // SAFETY: the module is loaded, and the pointers are valid for the call.
        unsafe { api::cuModuleGetFunction(&mut function, self.0, symbol.as_ptr()) }?;
        Ok(Function { function, _module: self })
    }

    /// Where a `__constant__` or `__device__` variable lies. Its size was checked when it was built.
    pub fn variable(&self, symbol: &CStr) -> Result<Address, u32> {
        let (mut address, mut size) = (0, 0);
        // SAFETY: the module is loaded, and the pointers are valid for the call.
        unsafe { api::cuModuleGetGlobal_v2(&mut address, &mut size, self.0, symbol.as_ptr()) }?;
        Ok(Address(address))
    }
}

pub(super) struct Function<'a> {
    function: sys::CUfunction,
    _module: &'a Module,
}

impl Function<'_> {
    /// `arguments` were checked against the kernel's parameters when it was built.
    pub fn launch(
        &self,
        launch: &KernelLaunch,
        cooperative: bool,
        arguments: &mut [Vec<u8>],
    ) -> Result<(), u32> {
        let mut pointers: Vec<*mut c_void> =
            arguments.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()).collect();
        let (function, pointers) = (self.function, pointers.as_mut_ptr());
        let (stream, none) = (null_mut(), null_mut());
        let ([gx, gy, gz], [bx, by, bz], shared) =
            (launch.grid, launch.block, launch.shared_memory);
        // SAFETY: the module is loaded, each argument has its parameter's size, the structs are
        // plain numbers and pointers, and all of them outlive the call.
        unsafe {
            // A kernel must opt in to more than 48 KiB of shared memory, static memory included.
            if shared > 0 {
                let limit = FunctionAttribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                api::cuFuncSetAttribute(function, limit, shared as i32)?;
            }
            let Some([x, y, z]) = launch.cluster else {
                return match cooperative {
                    true => api::cuLaunchCooperativeKernel(
                        function, gx, gy, gz, bx, by, bz, shared, stream, pointers,
                    ),
                    false => api::cuLaunchKernel(
                        function, gx, gy, gz, bx, by, bz, shared, stream, pointers, none,
                    ),
                };
            };
            // Likewise for a cluster of more blocks than every GPU with clusters supports.
            if x * y * z > PORTABLE_CLUSTER {
                let allowed =
                    FunctionAttribute::CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
                api::cuFuncSetAttribute(function, allowed, 1)?;
            }
            let mut attributes: [sys::CUlaunchAttribute; 2] = std::mem::zeroed();
            attributes[0].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            let size = &mut attributes[0].value.clusterDim;
            (size.x, size.y, size.z) = (x, y, z);
            attributes[1].id = sys::CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attributes[1].value.cooperative = 1;
            let config = sys::CUlaunchConfig {
                gridDimX: gx,
                gridDimY: gy,
                gridDimZ: gz,
                blockDimX: bx,
                blockDimY: by,
                blockDimZ: bz,
                sharedMemBytes: shared,
                hStream: stream,
                attrs: attributes.as_mut_ptr(),
                numAttrs: 1 + u32::from(cooperative),
            };
            api::cuLaunchKernelEx(&config, function, pointers, none)
        }
    }
}

impl Address {
    pub fn upload(self, bytes: &[u8]) -> Result<(), u32> {
        // SAFETY: no more is read than `bytes` holds. The driver checks its own side.
        unsafe { api::cuMemcpyHtoD_v2(self.0, bytes.as_ptr().cast(), bytes.len()) }
    }

    pub fn download(self, bytes: &mut [u8]) -> Result<(), u32> {
        // SAFETY: no more is written than `bytes` holds.
        unsafe { api::cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), self.0, bytes.len()) }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: it is loaded, and no function of it is left.
        let _ = unsafe { api::cuModuleUnload(self.0) };
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: it was allocated, and is freed once.
        let _ = unsafe { api::cuMemFree_v2(self.address.0) };
    }
}
