// bindings/rust/generate writes this file from the headers, which are its reference.
pub const TS_NO_TRIALS: i32 = -1;
pub const TS_TUPLE_FOLD: i32 = -1;
extern "C" {
    pub fn ts_version() -> *const c_char;
}
pub const TS_OK: ts_status = 0;
pub const TS_ERROR_INVALID: ts_status = 1;
pub const TS_ERROR_UNSUPPORTED: ts_status = 2;
pub const TS_ERROR_LIMIT: ts_status = 3;
pub const TS_ERROR_MEMORY: ts_status = 4;
pub const TS_ERROR_IO: ts_status = 5;
pub const TS_ERROR_FORMAT: ts_status = 6;
pub const TS_ERROR_HELPER: ts_status = 7;
pub const TS_ERROR_CALLBACK: ts_status = 8;
pub const TS_ERROR_INTERNAL: ts_status = 9;
pub const TS_ERROR_DEVICE: ts_status = 10;
pub type ts_status = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_error {
    pub struct_size: u32,
    pub status: ts_status,
    pub message: [c_char; 1016usize],
}
pub const TS_ERROR_SIZE: u32 = 1024;
pub const TS_F32: ts_type = 1;
pub const TS_F64: ts_type = 2;
pub const TS_F16: ts_type = 3;
pub const TS_BF16: ts_type = 4;
pub const TS_I8: ts_type = 5;
pub const TS_I16: ts_type = 6;
pub const TS_I32: ts_type = 7;
pub const TS_I64: ts_type = 8;
pub const TS_U8: ts_type = 9;
pub const TS_U16: ts_type = 10;
pub const TS_U32: ts_type = 11;
pub const TS_U64: ts_type = 12;
pub const TS_BOOL: ts_type = 13;
pub type ts_type = i32;
extern "C" {
    pub fn ts_type_size(type_: ts_type) -> usize;
    pub fn ts_type_name(type_: ts_type) -> *const c_char;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_tensor_info {
    pub struct_size: u32,
    pub type_: ts_type,
    pub name: *const c_char,
    pub shape: *const i64,
    pub bytes: u64,
    pub rank: u32,
}
pub const TS_TENSOR_INFO_SIZE: u32 = 36;
pub type ts_job = Option<unsafe extern "C" fn(data: *mut c_void, index: u32)>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_executor {
    pub struct_size: u32,
    pub threads: u32,
    pub user: *mut c_void,
    pub parallel_for:
        Option<unsafe extern "C" fn(user: *mut c_void, count: u32, job: ts_job, data: *mut c_void)>,
}
pub const TS_EXECUTOR_SIZE: u32 = 24;
extern "C" {
    pub fn ts_executor_create(
        threads: u32,
        executor: *mut *mut ts_executor,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_executor_destroy(executor: *mut ts_executor);
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_module {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_module_load(
        path: *const c_char,
        module: *mut *mut ts_module,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_module_load_memory(
        bytes: *const c_void,
        size: usize,
        module: *mut *mut ts_module,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_module_save(
        module: *const ts_module,
        path: *const c_char,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_module_bytes(module: *const ts_module, size: *mut usize) -> *const c_void;
    pub fn ts_module_destroy(module: *mut ts_module);
    pub fn ts_module_input_count(module: *const ts_module) -> u32;
    pub fn ts_module_output_count(module: *const ts_module) -> u32;
    pub fn ts_module_input(module: *const ts_module, index: u32) -> *const ts_tensor_info;
    pub fn ts_module_output(module: *const ts_module, index: u32) -> *const ts_tensor_info;
    pub fn ts_module_threads(module: *const ts_module) -> u32;
    pub fn ts_module_workspace_size(
        module: *const ts_module,
        executor: *const ts_executor,
    ) -> usize;
    pub fn ts_module_run(
        module: *const ts_module,
        inputs: *const *const c_void,
        outputs: *const *mut c_void,
        workspace: *mut c_void,
        executor: *const ts_executor,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_dim_info {
    pub struct_size: u32,
    pub name: *const c_char,
    pub least: i64,
    pub most: i64,
}
pub const TS_DIM_INFO_SIZE: u32 = 32;
extern "C" {
    pub fn ts_module_dim_count(module: *const ts_module) -> u32;
    pub fn ts_module_dim(module: *const ts_module, index: u32) -> *const ts_dim_info;
    pub fn ts_module_for_sizes(
        module: *const ts_module,
        sizes: *const i64,
        sized: *mut *const ts_module,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_kernel_info {
    pub struct_size: u32,
    pub checked: u32,
    pub name: *const c_char,
    pub trace: *const c_char,
    pub operations: u64,
    pub trials: u64,
    pub start_seconds: f64,
    pub seconds: f64,
    pub bytes: u64,
    pub sources: *const *const c_char,
    pub source_count: u32,
}
pub const TS_KERNEL_INFO_SIZE: u32 = 76;
extern "C" {
    pub fn ts_module_kernel_count(module: *const ts_module) -> u32;
    pub fn ts_module_kernel(module: *const ts_module, index: u32) -> *const ts_kernel_info;
    pub fn ts_module_profile(
        module: *const ts_module,
        inputs: *const *const c_void,
        outputs: *const *mut c_void,
        workspace: *mut c_void,
        executor: *const ts_executor,
        seconds: *mut f64,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_module_is_cuda(module: *const ts_module) -> u32;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_cuda_options {
    pub struct_size: u32,
    pub context: *mut c_void,
}
pub const TS_CUDA_OPTIONS_SIZE: u32 = 16;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_cuda_module {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_cuda_module_create(
        module: *const ts_module,
        options: *const ts_cuda_options,
        on_gpu: *mut *mut ts_cuda_module,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_cuda_module_destroy(on_gpu: *mut ts_cuda_module);
    pub fn ts_cuda_run(
        on_gpu: *const ts_cuda_module,
        sizes: *const i64,
        inputs: *const *const c_void,
        outputs: *const *mut c_void,
        workspace: *mut c_void,
        stream: *mut c_void,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_cuda_graph {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_cuda_graph_create(
        on_gpu: *const ts_cuda_module,
        sizes: *const i64,
        inputs: *const *const c_void,
        outputs: *const *mut c_void,
        workspace: *mut c_void,
        graph: *mut *mut ts_cuda_graph,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_cuda_graph_launch(
        graph: *mut ts_cuda_graph,
        stream: *mut c_void,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_cuda_graph_destroy(graph: *mut ts_cuda_graph);
    pub fn ts_free(memory: *mut c_void);
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_program {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_program_destroy(program: *mut ts_program);
    pub fn ts_program_input_count(program: *const ts_program) -> u32;
    pub fn ts_program_output_count(program: *const ts_program) -> u32;
    pub fn ts_program_input(program: *const ts_program, index: u32) -> *const ts_tensor_info;
    pub fn ts_program_output(program: *const ts_program, index: u32) -> *const ts_tensor_info;
    pub fn ts_program_hash(program: *const ts_program) -> u64;
    pub fn ts_program_print(
        program: *const ts_program,
        text: *mut *mut c_char,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_program_serialize(
        program: *const ts_program,
        bytes: *mut *mut c_void,
        size: *mut usize,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_program_deserialize(
        bytes: *const c_void,
        size: usize,
        program: *mut *mut ts_program,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_program_interpret(
        program: *const ts_program,
        inputs: *const *const c_void,
        outputs: *const *mut c_void,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_builder {
    _unused: [u8; 0],
}
pub type ts_tensor = i32;
pub type ts_expr = i32;
extern "C" {
    pub fn ts_builder_create() -> *mut ts_builder;
    pub fn ts_builder_finish(
        builder: *mut ts_builder,
        program: *mut *mut ts_program,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_builder_destroy(builder: *mut ts_builder);
    pub fn ts_input(
        b: *mut ts_builder,
        name: *const c_char,
        type_: ts_type,
        rank: u32,
        shape: *const i64,
    ) -> ts_tensor;
    pub fn ts_constant(
        b: *mut ts_builder,
        name: *const c_char,
        type_: ts_type,
        rank: u32,
        shape: *const i64,
        data: *const c_void,
    ) -> ts_tensor;
    pub fn ts_output(b: *mut ts_builder, name: *const c_char, tensor: ts_tensor);
    pub fn ts_axis(b: *mut ts_builder, extent: i64) -> ts_expr;
    pub fn ts_int(b: *mut ts_builder, type_: ts_type, value: i64) -> ts_expr;
    pub fn ts_float(b: *mut ts_builder, type_: ts_type, value: f64) -> ts_expr;
    pub fn ts_load(
        b: *mut ts_builder,
        tensor: ts_tensor,
        rank: u32,
        indices: *const ts_expr,
    ) -> ts_expr;
}
pub const TS_NEG: ts_op = 1;
pub const TS_ABS: ts_op = 2;
pub const TS_NOT: ts_op = 3;
pub const TS_FLOOR: ts_op = 4;
pub const TS_CEIL: ts_op = 5;
pub const TS_ROUND: ts_op = 6;
pub const TS_SQRT: ts_op = 7;
pub const TS_EXP: ts_op = 8;
pub const TS_LOG: ts_op = 9;
pub const TS_TANH: ts_op = 10;
pub const TS_ERF: ts_op = 11;
pub const TS_SIN: ts_op = 12;
pub const TS_COS: ts_op = 13;
pub const TS_ATAN: ts_op = 14;
pub const TS_ADD: ts_op = 64;
pub const TS_SUB: ts_op = 65;
pub const TS_MUL: ts_op = 66;
pub const TS_DIV: ts_op = 67;
pub const TS_FLOOR_DIV: ts_op = 68;
pub const TS_FLOOR_MOD: ts_op = 69;
pub const TS_MIN: ts_op = 70;
pub const TS_MAX: ts_op = 71;
pub const TS_AND: ts_op = 72;
pub const TS_OR: ts_op = 73;
pub const TS_XOR: ts_op = 74;
pub const TS_EQ: ts_op = 75;
pub const TS_NE: ts_op = 76;
pub const TS_LT: ts_op = 77;
pub const TS_LE: ts_op = 78;
pub const TS_GT: ts_op = 79;
pub const TS_GE: ts_op = 80;
pub type ts_op = i32;
extern "C" {
    pub fn ts_unary(b: *mut ts_builder, op: ts_op, x: ts_expr) -> ts_expr;
    pub fn ts_binary(b: *mut ts_builder, op: ts_op, x: ts_expr, y: ts_expr) -> ts_expr;
    pub fn ts_select(
        b: *mut ts_builder,
        condition: ts_expr,
        then: ts_expr,
        otherwise: ts_expr,
    ) -> ts_expr;
    pub fn ts_cast(b: *mut ts_builder, type_: ts_type, x: ts_expr) -> ts_expr;
    pub fn ts_reinterpret(b: *mut ts_builder, type_: ts_type, x: ts_expr) -> ts_expr;
    pub fn ts_reduce(
        b: *mut ts_builder,
        op: ts_op,
        value: ts_expr,
        count: u32,
        axes: *const ts_expr,
    ) -> ts_expr;
}
pub type ts_combine = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        b: *mut ts_builder,
        left: *const ts_expr,
        right: *const ts_expr,
        merged: *mut ts_expr,
    ),
>;
extern "C" {
    pub fn ts_reduce_tuple(
        b: *mut ts_builder,
        width: u32,
        values: *const ts_expr,
        identity: *const ts_expr,
        combine: ts_combine,
        user: *mut c_void,
        count: u32,
        axes: *const ts_expr,
        results: *mut ts_expr,
    );
    pub fn ts_compute(
        b: *mut ts_builder,
        value: ts_expr,
        rank: u32,
        axes: *const ts_expr,
    ) -> ts_tensor;
    pub fn ts_matmul(b: *mut ts_builder, x: ts_tensor, y: ts_tensor) -> ts_tensor;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_conv_options {
    pub struct_size: u32,
    pub groups: u32,
    pub strides: *const i64,
    pub dilations: *const i64,
    pub pads: *const i64,
}
pub const TS_CONV_OPTIONS_SIZE: u32 = 32;
extern "C" {
    pub fn ts_conv(
        b: *mut ts_builder,
        x: ts_tensor,
        weights: ts_tensor,
        options: *const ts_conv_options,
    ) -> ts_tensor;
}
pub const TS_EQUAL: ts_verdict = 1;
pub const TS_DIFFERENT: ts_verdict = 2;
pub const TS_UNDECIDED: ts_verdict = 3;
pub type ts_verdict = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_equivalence {
    pub struct_size: u32,
    pub verdict: ts_verdict,
    pub offset: i64,
    pub values: [f64; 2usize],
    pub output: i32,
    pub reason: [c_char; 252usize],
}
pub const TS_EQUIVALENCE_SIZE: u32 = 288;
extern "C" {
    pub fn ts_program_equivalent(
        first: *const ts_program,
        second: *const ts_program,
        seed: u64,
        inputs: *const *mut c_void,
        result: *mut ts_equivalence,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_onnx_options {
    pub struct_size: u32,
    pub dim_count: u32,
    pub dim_names: *const *const c_char,
    pub dim_sizes: *const i64,
    pub dim_least: *const i64,
}
pub const TS_ONNX_OPTIONS_SIZE: u32 = 32;
extern "C" {
    pub fn ts_onnx_import(
        path: *const c_char,
        options: *const ts_onnx_options,
        program: *mut *mut ts_program,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_onnx_check(
        path: *const c_char,
        options: *const ts_onnx_options,
        report: Option<unsafe extern "C" fn(user: *mut c_void, problem: *const ts_error)>,
        user: *mut c_void,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_onnx_source {
    pub struct_size: u32,
    pub name: *const c_char,
    pub bytes: *const c_void,
    pub size: usize,
    pub user: *mut c_void,
    pub find_data: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            location: *const c_char,
            offset: u64,
            size: u64,
        ) -> *const c_void,
    >,
    pub report:
        Option<unsafe extern "C" fn(user: *mut c_void, node: i64, problem: *const ts_error)>,
}
pub const TS_ONNX_SOURCE_SIZE: u32 = 56;
extern "C" {
    pub fn ts_onnx_import_memory(
        source: *const ts_onnx_source,
        options: *const ts_onnx_options,
        program: *mut *mut ts_program,
        error: *mut ts_error,
    ) -> ts_status;
}
pub const TS_MEASURED: ts_outcome = 0;
pub const TS_REFUSED: ts_outcome = 1;
pub const TS_CRASHED: ts_outcome = 2;
pub const TS_TIMED_OUT: ts_outcome = 3;
pub const TS_WRONG_RESULT: ts_outcome = 4;
pub const TS_OUT_OF_RESOURCES: ts_outcome = 5;
pub const TS_DEVICE_LOST: ts_outcome = 6;
pub const TS_CANCELLED: ts_outcome = 7;
pub type ts_outcome = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_measurement {
    pub struct_size: u32,
    pub outcome: ts_outcome,
    pub samples: *const f64,
    pub message: *const c_char,
    pub sample_count: u32,
    pub reserved: u32,
}
pub const TS_MEASUREMENT_SIZE: u32 = 32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_space {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_space_decision_count(space: *const ts_space) -> u32;
    pub fn ts_space_decision_name(space: *const ts_space, decision: u32) -> *const c_char;
    pub fn ts_space_choice_count(space: *const ts_space, decision: u32) -> u32;
    pub fn ts_space_choice_value(space: *const ts_space, decision: u32, choice: u32) -> i64;
    pub fn ts_space_start(space: *const ts_space) -> *const u32;
    pub fn ts_space_neighbours(
        space: *const ts_space,
        point: *const u32,
        neighbours: *mut u32,
        capacity: u32,
    ) -> u32;
    pub fn ts_space_decision_stage(space: *const ts_space, decision: u32) -> u32;
    pub fn ts_space_mutate(
        space: *const ts_space,
        point: *mut u32,
        seed: u64,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_space_predict(
        space: *const ts_space,
        points: *const u32,
        count: u32,
        seconds: *mut f64,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_space_hint(space: *const ts_space, index: u32) -> *const u32;
    pub fn ts_space_template_count(space: *const ts_space) -> u32;
    pub fn ts_space_template(
        space: *const ts_space,
        index: u32,
        point: *mut u32,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_space_exploration(space: *const ts_space) -> u64;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_strategy {
    pub struct_size: u32,
    pub user: *mut c_void,
    pub begin: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            space: *const ts_space,
            seed: u64,
            search: *mut *mut c_void,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub propose: Option<
        unsafe extern "C" fn(
            search: *mut c_void,
            points: *mut u32,
            capacity: u32,
            count: *mut u32,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub observe: Option<
        unsafe extern "C" fn(
            search: *mut c_void,
            point: *const u32,
            measurement: *const ts_measurement,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub end: Option<unsafe extern "C" fn(search: *mut c_void)>,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_STRATEGY_SIZE: u32 = 56;
extern "C" {
    pub fn ts_strategy_find(name: *const c_char) -> *const ts_strategy;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_trial {
    pub struct_size: u32,
    pub threads: u32,
    pub module: *const ts_module,
    pub inputs: *const *const c_void,
    pub outputs: *const *mut c_void,
    pub timeout_seconds: f64,
    pub best_seconds: f64,
}
pub const TS_TRIAL_SIZE: u32 = 48;
extern "C" {
    pub fn ts_trial_finish(trial: *const ts_trial, measurement: *const ts_measurement);
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_measurer {
    pub struct_size: u32,
    pub capacity: u32,
    pub user: *mut c_void,
    pub submit: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            trial: *const ts_trial,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub poll: Option<
        unsafe extern "C" fn(user: *mut c_void, seconds: f64, error: *mut ts_error) -> ts_status,
    >,
    pub cancel: Option<unsafe extern "C" fn(user: *mut c_void, trial: *const ts_trial)>,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_MEASURER_SIZE: u32 = 48;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_progress {
    pub struct_size: u32,
    pub kernel_count: u32,
    pub trials: u64,
    pub seconds: f64,
    pub best_seconds: f64,
    pub measurement: *const ts_measurement,
    pub kernel_name: *const c_char,
    pub trial_seconds: f64,
    pub notice: *const c_char,
}
pub const TS_PROGRESS_SIZE: u32 = 64;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_monitor {
    pub struct_size: u32,
    pub user: *mut c_void,
    pub update:
        Option<unsafe extern "C" fn(user: *mut c_void, progress: *const ts_progress) -> i32>,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_MONITOR_SIZE: u32 = 32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_extensions {
    _unused: [u8; 0],
}
pub const TS_FUSION_SOLVED: ts_fusion = 0;
pub const TS_FUSION_GREEDY: ts_fusion = 1;
pub const TS_FUSION_NONE: ts_fusion = 2;
pub const TS_FUSION_DISCOVERED: ts_fusion = 3;
pub type ts_fusion = i32;
pub const TS_WINOGRAD: u32 = 1;
pub const TS_SUPEROPT: u32 = 2;
pub const TS_BF16_PRODUCTS: u32 = 1;
pub const TS_TF32_PRODUCTS: u32 = 2;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_tune_options {
    pub struct_size: u32,
    pub threads: u32,
    pub target: *const c_char,
    pub seconds: f64,
    pub trials: i64,
    pub seed: u64,
    pub strategy: *const ts_strategy,
    pub measurer: *const ts_measurer,
    pub monitor: *const ts_monitor,
    pub helper_directory: *const c_char,
    pub database: *const c_char,
    pub extensions: *const ts_extensions,
    pub exploration: u64,
    pub fusion: ts_fusion,
    pub forbidden: u32,
    pub concurrent: u32,
    pub runner_count: u32,
    pub runners: *const *const c_char,
    pub allowed: u32,
    pub compilers: u32,
}
pub const TS_TUNE_OPTIONS_SIZE: u32 = 128;
extern "C" {
    pub fn ts_tune(
        program: *const ts_program,
        options: *const ts_tune_options,
        module: *mut *mut ts_module,
        error: *mut ts_error,
    ) -> ts_status;
}
pub type ts_address = Option<unsafe extern "C" fn()>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_function {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_function_create(
        module: *const ts_module,
        executor: *const ts_executor,
        function: *mut *mut ts_function,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_function_address(function: *const ts_function) -> ts_address;
    pub fn ts_function_destroy(function: *mut ts_function);
}
pub const TS_PASS_INPUT: ts_argument_kind = 1;
pub const TS_PASS_CONSTANT: ts_argument_kind = 2;
pub const TS_PASS_OUTPUT: ts_argument_kind = 3;
pub const TS_PASS_INT32: ts_argument_kind = 4;
pub const TS_PASS_INT64: ts_argument_kind = 5;
pub const TS_PASS_FLOAT: ts_argument_kind = 6;
pub const TS_PASS_DOUBLE: ts_argument_kind = 7;
pub const TS_PASS_POINTER: ts_argument_kind = 8;
pub type ts_argument_kind = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_argument {
    pub struct_size: u32,
    pub kind: ts_argument_kind,
    pub name: *const c_char,
    pub integer: i64,
    pub real: f64,
    pub pointer: *mut c_void,
}
pub const TS_ARGUMENT_SIZE: u32 = 40;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_rival {
    pub struct_size: u32,
    pub argument_count: u32,
    pub arguments: *const ts_argument,
    pub address: ts_address,
    pub helper_directory: *const c_char,
}
pub const TS_RIVAL_SIZE: u32 = 32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_comparison {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_compare(
        program: *const ts_program,
        rival: *const ts_rival,
        module: *const ts_module,
        executor: *const ts_executor,
        comparison: *mut *mut ts_comparison,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_comparison_rival(comparison: *const ts_comparison) -> *const ts_measurement;
    pub fn ts_comparison_module(comparison: *const ts_comparison) -> *const ts_measurement;
    pub fn ts_comparison_destroy(comparison: *mut ts_comparison);
    pub fn ts_extensions_create(
        extensions: *mut *mut ts_extensions,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_extensions_destroy(extensions: *mut ts_extensions);
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_schedule {
    _unused: [u8; 0],
}
extern "C" {
    pub fn ts_schedule_create(
        program: *const ts_program,
        options: *const ts_tune_options,
    ) -> *mut ts_schedule;
    pub fn ts_schedule_destroy(s: *mut ts_schedule);
    pub fn ts_schedule_trace(
        s: *mut ts_schedule,
        trace: *mut *const c_char,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_schedule_split(
        s: *mut ts_schedule,
        stage: i32,
        loop_: i32,
        factor: i64,
        outer: *mut i32,
        inner: *mut i32,
    );
    pub fn ts_schedule_split_scalable(
        s: *mut ts_schedule,
        stage: i32,
        loop_: i32,
        factor: i64,
        outer: *mut i32,
        inner: *mut i32,
    );
    pub fn ts_schedule_fuse(s: *mut ts_schedule, stage: i32, outer: i32, inner: i32) -> i32;
    pub fn ts_schedule_reorder(s: *mut ts_schedule, stage: i32, count: u32, loops: *const i32);
    pub fn ts_schedule_parallel(s: *mut ts_schedule, stage: i32, loop_: i32);
    pub fn ts_schedule_vectorize(s: *mut ts_schedule, stage: i32, loop_: i32);
    pub fn ts_schedule_unroll(s: *mut ts_schedule, stage: i32, loop_: i32);
    pub fn ts_schedule_tensorize(
        s: *mut ts_schedule,
        stage: i32,
        loop_: i32,
        intrinsic: *const c_char,
    );
    pub fn ts_schedule_inline(s: *mut ts_schedule, stage: i32);
    pub fn ts_schedule_compute_at(s: *mut ts_schedule, stage: i32, host: i32, loop_: i32);
    pub fn ts_schedule_cache_read(s: *mut ts_schedule, stage: i32, tensor: i32) -> i32;
    pub fn ts_schedule_cache_write(s: *mut ts_schedule, stage: i32) -> i32;
    pub fn ts_schedule_rfactor(
        s: *mut ts_schedule,
        stage: i32,
        axis: i32,
        factor: i64,
        keep_inner: i32,
    ) -> i32;
    pub fn ts_schedule_share_loop(
        s: *mut ts_schedule,
        terms: i64,
        count: u32,
        stages: *const i32,
    ) -> i32;
    pub fn ts_schedule_layout(
        s: *mut ts_schedule,
        tensor: i32,
        count: u32,
        dimensions: *const i32,
        divisors: *const i64,
    );
    pub fn ts_schedule_space_rows(s: *mut ts_schedule, tensor: i32, spare: i64);
    pub fn ts_schedule_prefetch(
        s: *mut ts_schedule,
        stage: i32,
        tensor: i32,
        host: i32,
        loop_: i32,
    );
    pub fn ts_schedule_as_matmul(
        s: *mut ts_schedule,
        stage: i32,
        side: i32,
        rows: i64,
        columns: i64,
        terms: i64,
        turned: u32,
        count: u32,
        term_loops: *const i32,
    ) -> i32;
    pub fn ts_schedule_bind(s: *mut ts_schedule, stage: i32, loop_: i32);
    pub fn ts_schedule_pipeline(s: *mut ts_schedule, stage: i32, loop_: i32, stages: i32);
    pub fn ts_schedule_mma(s: *mut ts_schedule, stage: i32, loop_: i32);
    pub fn ts_schedule_wgmma(s: *mut ts_schedule, stage: i32, loop_: i32);
}
pub const TS_INPUT: ts_role = 1;
pub const TS_CONSTANT: ts_role = 2;
pub const TS_TEMPORARY: ts_role = 3;
pub const TS_OUTPUT: ts_role = 4;
pub type ts_role = i32;
extern "C" {
    pub fn ts_schedule_find(s: *mut ts_schedule, name: *const c_char) -> i32;
    pub fn ts_schedule_tensor(s: *mut ts_schedule, tensor: i32) -> *const ts_tensor_info;
    pub fn ts_schedule_role(s: *mut ts_schedule, tensor: i32) -> ts_role;
}
pub const TS_STILL: ts_motion = 0;
pub const TS_ADJACENT: ts_motion = 1;
pub const TS_SCATTERED: ts_motion = 2;
pub type ts_motion = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_load_info {
    pub struct_size: u32,
    pub tensor: i32,
    pub motions: *const ts_motion,
    pub strides: *const f64,
}
pub const TS_LOAD_INFO_SIZE: u32 = 24;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_stage_info {
    pub struct_size: u32,
    pub stage: i32,
    pub fold: ts_op,
    pub rank: u32,
    pub axis_count: u32,
    pub loop_count: u32,
    pub load_count: u32,
    pub reader_count: u32,
    pub axis_extents: *const i64,
    pub loops: *const i32,
    pub loop_extents: *const i64,
    pub loads: *const *const ts_load_info,
    pub readers: *const i32,
    pub formula: *const c_char,
}
pub const TS_STAGE_INFO_SIZE: u32 = 80;
extern "C" {
    pub fn ts_schedule_stage(s: *mut ts_schedule, stage: i32) -> *const ts_stage_info;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_target_info {
    pub struct_size: u32,
    pub threads: u32,
    pub vector_bytes: u32,
    pub vector_registers: u32,
    pub name: *const c_char,
    pub cache_bytes: [i64; 3usize],
}
pub const TS_TARGET_INFO_SIZE: u32 = 48;
extern "C" {
    pub fn ts_schedule_target(s: *mut ts_schedule) -> *const ts_target_info;
    pub fn ts_compile(
        program: *const ts_program,
        trace: *const c_char,
        options: *const ts_tune_options,
        module: *mut *mut ts_module,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_replay(
        program: *const ts_program,
        count: u32,
        traces: *const *const c_char,
        options: *const ts_tune_options,
        module: *mut *mut ts_module,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_rule {
    pub struct_size: u32,
    pub name: *const c_char,
    pub user: *mut c_void,
    pub apply: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            s: *mut ts_schedule,
            stage: *const ts_stage_info,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_RULE_SIZE: u32 = 40;
extern "C" {
    pub fn ts_extensions_add_rule(
        extensions: *mut ts_extensions,
        rule: *const ts_rule,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_postprocessor {
    pub struct_size: u32,
    pub name: *const c_char,
    pub user: *mut c_void,
    pub apply: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            s: *mut ts_schedule,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_POSTPROCESSOR_SIZE: u32 = 40;
extern "C" {
    pub fn ts_extensions_add_postprocessor(
        extensions: *mut ts_extensions,
        postprocessor: *const ts_postprocessor,
        error: *mut ts_error,
    ) -> ts_status;
    pub fn ts_schedule_claim(s: *mut ts_schedule, stage: i32);
    pub fn ts_schedule_reject(s: *mut ts_schedule, reason: *const c_char);
    pub fn ts_sample_choice(
        s: *mut ts_schedule,
        name: *const c_char,
        count: u32,
        values: *const i64,
        start: i64,
    ) -> i64;
    pub fn ts_sample_branch(
        s: *mut ts_schedule,
        name: *const c_char,
        count: u32,
        start: u32,
    ) -> u32;
    pub fn ts_sample_tiles(
        s: *mut ts_schedule,
        name: *const c_char,
        stage: i32,
        loop_: i32,
        count: u32,
        factors: *mut i64,
    );
    pub fn ts_sample_location(
        s: *mut ts_schedule,
        name: *const c_char,
        host: i32,
        start: i32,
    ) -> i32;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_mutator {
    pub struct_size: u32,
    pub weight: f64,
    pub user: *mut c_void,
    pub mutate: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            space: *const ts_space,
            point: *mut u32,
            seed: u64,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_MUTATOR_SIZE: u32 = 40;
extern "C" {
    pub fn ts_extensions_add_mutator(
        extensions: *mut ts_extensions,
        mutator: *const ts_mutator,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_intrinsic {
    pub struct_size: u32,
    pub name: *const c_char,
    pub description: *const ts_program,
    pub implementation: *const c_char,
}
pub const TS_INTRINSIC_SIZE: u32 = 32;
extern "C" {
    pub fn ts_extensions_add_intrinsic(
        extensions: *mut ts_extensions,
        intrinsic: *const ts_intrinsic,
        error: *mut ts_error,
    ) -> ts_status;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_candidate {
    pub struct_size: u32,
    pub feature_count: u32,
    pub features: *const f32,
    pub trace: *const c_char,
    pub kernel: u64,
    pub prior_seconds: f64,
}
pub const TS_CANDIDATE_SIZE: u32 = 40;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct ts_cost_model {
    pub struct_size: u32,
    pub user: *mut c_void,
    pub predict: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            candidates: *const *const ts_candidate,
            count: u32,
            seconds: *mut f64,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub learn: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            candidate: *const ts_candidate,
            seconds: f64,
            error: *mut ts_error,
        ) -> ts_status,
    >,
    pub destroy: Option<unsafe extern "C" fn(user: *mut c_void)>,
}
pub const TS_COST_MODEL_SIZE: u32 = 40;
extern "C" {
    pub fn ts_extensions_set_cost_model(
        extensions: *mut ts_extensions,
        model: *const ts_cost_model,
        error: *mut ts_error,
    ) -> ts_status;
}
