/* The plugin's entry points: it offers ONNX Runtime a provider for the CPU. */
#include "provider.h"

TS_API OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                                    const OrtLogger *logger, OrtEpFactory **factories,
                                    size_t capacity, size_t *count);
TS_API OrtStatus *ReleaseEpFactory(OrtEpFactory *self);

typedef struct factory {
  OrtEpFactory interface; /* first, since ONNX Runtime hands back a pointer to it */
  engine engine;
} factory;

static const char *get_name(const OrtEpFactory *self) {
  (void)self;
  return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *self) {
  (void)self;
  return "tensorsched";
}

static uint32_t get_vendor_id(const OrtEpFactory *self) {
  (void)self;
  return 0;
}

static const char *get_version(const OrtEpFactory *self) {
  (void)self;
  return ts_version();
}

static OrtStatus *get_devices(OrtEpFactory *self, const OrtHardwareDevice *const *devices,
                              size_t device_count, OrtEpDevice **offers, size_t capacity,
                              size_t *count) {
  const OrtApi *api = ((const factory *)self)->engine.api;
  *count = 0;
  for (size_t i = 0; i < device_count && capacity; i++)
    if (api->HardwareDevice_Type(devices[i]) == OrtHardwareDeviceType_CPU) {
      OrtStatus *status = api->GetEpApi()->CreateEpDevice(self, devices[i], NULL, NULL, offers);
      *count = !status;
      return status;
    }
  return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *self, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t device_count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **made) {
  (void)devices, (void)metadata, (void)device_count;
  engine e = ((const factory *)self)->engine;
  e.logger = logger;
  return provider_create(&e, options, made);
}

static void release_provider(OrtEpFactory *self, OrtEp *provider) {
  (void)self;
  provider_destroy(provider);
}

/* Tensors are in ONNX Runtime's own memory, so there is nothing to transfer and no stream. */
static OrtStatus *create_no_transfer(OrtEpFactory *self, OrtDataTransferImpl **transfer) {
  (void)self;
  *transfer = NULL;
  return NULL;
}

static bool has_streams(const OrtEpFactory *self) {
  (void)self;
  return false;
}

static const OrtEpFactory interface = {.ort_version_supported = INTERFACE_VERSION,
                                       .GetName = get_name,
                                       .GetVendor = get_vendor,
                                       .GetVendorId = get_vendor_id,
                                       .GetVersion = get_version,
                                       .GetSupportedDevices = get_devices,
                                       .CreateEp = create_provider,
                                       .ReleaseEp = release_provider,
                                       .CreateDataTransfer = create_no_transfer,
                                       .IsStreamAware = has_streams};

OrtStatus *CreateEpFactories(const char *registered_name, const OrtApiBase *base,
                             const OrtLogger *logger, OrtEpFactory **factories, size_t capacity,
                             size_t *count) {
  (void)registered_name;
  /* To ask for a newer interface than it has makes ONNX Runtime print a complaint. */
  const char *version = base->GetVersionString();
  if (strverscmp(version, "1.23") < 0)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "tensorsched needs ONNX Runtime 1.23 or newer");
  engine e = {base->GetApi(INTERFACE_VERSION), strverscmp(version, "1.24") >= 0,
              strverscmp(version, "1.24.4") >= 0, logger};
  e.api = e.tells_scalars ? base->GetApi(24) : e.api;
  factory *f = capacity ? malloc(sizeof *f) : NULL;
  if (!f)
    return e.api->CreateStatus(ORT_FAIL, "tensorsched: there is no room for a factory");
  *f = (factory){interface, e};
  factories[0] = &f->interface;
  *count = 1;
  return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *self) {
  free(self);
  return NULL;
}
