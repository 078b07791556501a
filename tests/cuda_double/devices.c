/* The runtime's device functions: discovery, and the current device. */
#include "state.h"

#include <stdio.h>

enum {
    FIRST_PCI_BUS = 0xd0,
    CLOCK_KHZ = 1410000,
    MEMORY_CLOCK_KHZ = 1215000
};

static cudaError_t answer(int *out, int value)
{
    if (!out) {
        return DBL_REJECT(cudaErrorInvalidValue, "the result pointer is null");
    }
    *out = value;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    dbl_lock();
    int version = dbl.config.driver_version;
    dbl_unlock();
    *driverVersion = version;
    return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    *runtimeVersion = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return DBL_RUNTIME_CALL(answer(count, dbl.config.device_count));
}

cudaError_t cudaGetDevice(int *device)
{
    return DBL_RUNTIME_CALL(answer(device, dbl_current_device));
}

static cudaError_t set_device(int device)
{
    if (!dbl_is_device(device)) {
        return cudaErrorInvalidDevice;
    }
    dbl_current_device = device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    return DBL_RUNTIME_CALL(set_device(device));
}

/* The figures are an A100's. */
static cudaError_t get_properties(struct cudaDeviceProp *properties, int device)
{
    if (!dbl_is_device(device)) {
        return cudaErrorInvalidDevice;
    }
    *properties = (struct cudaDeviceProp){
        .totalGlobalMem = dbl.config.memory_bytes,
        .sharedMemPerBlock = 49152,
        .regsPerBlock = 65536,
        .warpSize = 32,
        .maxThreadsPerBlock = 1024,
        .maxThreadsDim = {1024, 1024, 64},
        .maxGridSize = {2147483647, 65535, 65535},
        .major = dbl.config.architecture[device] / 10,
        .minor = dbl.config.architecture[device] % 10,
        .multiProcessorCount = 108,
        .canMapHostMemory = 1,
        .concurrentKernels = 1,
        .pciBusID = FIRST_PCI_BUS + dbl_card_of(device),
        .asyncEngineCount = 3,
        .unifiedAddressing = 1,
        .memoryBusWidth = 5120,
        .l2CacheSize = 40 << 20,
        .maxThreadsPerMultiProcessor = 2048,
    };
    snprintf(properties->name, sizeof properties->name, "CUDA double %d", dbl_card_of(device));
    snprintf(properties->uuid.bytes, sizeof properties->uuid.bytes, "double %d",
             dbl_card_of(device) % 100);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    return DBL_RUNTIME_CALL(get_properties(prop, device));
}

static cudaError_t get_attribute(int *value, enum cudaDeviceAttr attribute, int device)
{
    struct cudaDeviceProp properties;
    cudaError_t status = get_properties(&properties, device);
    if (status != cudaSuccess) {
        return status;
    }
    const struct {
        enum cudaDeviceAttr attribute;
        int value;
    } known[] = {
        {cudaDevAttrMultiProcessorCount, properties.multiProcessorCount},
        {cudaDevAttrClockRate, CLOCK_KHZ},
        {cudaDevAttrMemoryClockRate, MEMORY_CLOCK_KHZ},
        {cudaDevAttrGlobalMemoryBusWidth, properties.memoryBusWidth},
        {cudaDevAttrComputeCapabilityMajor, properties.major},
        {cudaDevAttrComputeCapabilityMinor, properties.minor},
        {cudaDevAttrAsyncEngineCount, properties.asyncEngineCount},
        {cudaDevAttrHostNumaId, 0},
        {cudaDevAttrWarpSize, properties.warpSize},
        {cudaDevAttrMaxThreadsPerBlock, properties.maxThreadsPerBlock},
        {cudaDevAttrMaxThreadsPerMultiProcessor, properties.maxThreadsPerMultiProcessor},
        {cudaDevAttrL2CacheSize, properties.l2CacheSize},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].attribute == attribute) {
            return answer(value, known[i].value);
        }
    }
    return DBL_REJECT(cudaErrorInvalidValue, "the double lacks attribute %d", (int)attribute);
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    return DBL_RUNTIME_CALL(get_attribute(value, attr, device));
}

static cudaError_t get_bus_id(char *text, int capacity, int device)
{
    if (!dbl_is_device(device)) {
        return cudaErrorInvalidDevice;
    }
    if (capacity <= 0 || snprintf(text, (size_t)capacity, "0000:%02x:00.0",
                                  FIRST_PCI_BUS + dbl_card_of(device)) >= capacity) {
        return DBL_REJECT(cudaErrorInvalidValue, "%d bytes cannot hold a PCI address", capacity);
    }
    return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    return DBL_RUNTIME_CALL(get_bus_id(pciBusId, len, device));
}
