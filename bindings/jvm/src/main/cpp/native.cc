// The methods of sennit.Native. Each is a call or two of the C API.
#include <mxnet/c_api.h>
#include <mxnet/c_predict_api.h>

#include <array>
#include <memory>

#include "conversions.h"
#include "sennit_Native.h"

using namespace sennit::jni;  // NOLINT(google-build-using-namespace): JNI's names are global

// A signature that differs from the one that javac declares fails -Wmissing-declarations.
#define NATIVE(name, ...) Java_sennit_Native_##name(JNIEnv* e, jclass __VA_OPT__(, ) __VA_ARGS__)

namespace {

template <class Call>
void Run(JNIEnv* caller, Call call) {
  Guarded(caller, [&] { Check(call()); });
}

// What `call` writes to its last argument.
template <class T, class Call>
T Get(JNIEnv* caller, Call call) {
  T result{};
  Run(caller, [&] { return call(&result); });
  return result;
}

template <class Call>
jlong Make(JNIEnv* caller, Call call) {
  return Number(Get<void*>(caller, call));
}

template <class Call>
jobjectArray ListTexts(JNIEnv* caller, Call call) {
  return Guarded(caller, [&] {
    uint32_t count = 0;
    const char** texts = nullptr;
    Check(call(&count, &texts));
    return NewStrings(texts, count);
  });
}

jclass ClassNamed(const char* name) {
  return static_cast<jclass>(env->NewGlobalRef(Checked(env->FindClass(name))));
}

}  // namespace

jint JNI_OnLoad(JavaVM* vm, void* /*reserved*/) {
  JNIEnv* caller = nullptr;
  if (vm->GetEnv(reinterpret_cast<void**>(&caller), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  return Guarded(caller, [] {
    const auto method = [](const char* name, const char* signature) {
      return Checked(env->GetStaticMethodID(java.native, name, signature));
    };
    java.native = ClassNamed("sennit/Native");
    java.string = ClassNamed("java/lang/String");
    java.long_array = ClassNamed("[J");
    java.byte_buffer = ClassNamed("java/nio/ByteBuffer");
    java.encode = method("encode", "(Ljava/lang/String;)[B");
    java.decode = method("decode", "([B)Ljava/lang/String;");
    java.fail = method("fail", "(Ljava/lang/String;)V");
    java.handle = Checked(env->GetMethodID(ClassNamed("sennit/Resource"), "handle", "()J"));
    return JNI_VERSION_10;
  });
}

// ---- The library

jint NATIVE(gpuCount) { return Get<int>(e, MXGetGPUCount); }

void NATIVE(seed, jint seed) {
  Run(e, [&] { return MXRandomSeed(seed); });
}

void NATIVE(waitForAll) { Run(e, MXNDArrayWaitAll); }

jboolean NATIVE(usesNumpyShapes) { return Get<int>(e, MXIsNumpyShape) != 0; }

jint NATIVE(setNumpyShapes, jint mode) {
  return Get<int>(e, [&](int* previous) { return MXSetIsNumpyShape(mode, previous); });
}

void NATIVE(loadOperators, jbyteArray path) {
  Run(e, [&] { return MXLoadLib(Bytes(path).c_str(), 0); });
}

// ---- Arrays

jlong NATIVE(newArray, jlongArray shape, jint device_type, jint device_id, jint dtype) {
  return Make(e, [&](void** out) {
    const auto sizes = Numbers<int64_t>(shape);
    return MXNDArrayCreateEx64(sizes.data(), static_cast<int>(sizes.size()), device_type, device_id,
                               0, dtype, out);
  });
}

void NATIVE(freeArray, jlong array) {
  Run(e, [&] { return MXNDArrayFree(Pointer(array)); });
}

jlongArray NATIVE(shape, jobject array) {
  return Guarded(e, [&] {
    int rank = 0;
    const int64_t* sizes = nullptr;
    Check(MXNDArrayGetShapeEx64(Handle(array), &rank, &sizes));
    return NewLongs(sizes, rank);
  });
}

jint NATIVE(dtype, jobject array) {
  return Get<int>(e, [&](int* out) { return MXNDArrayGetDType(Handle(array), out); });
}

jboolean NATIVE(isSparse, jobject array) {
  return Get<int>(e, [&](int* out) { return MXNDArrayGetStorageType(Handle(array), out); }) >
         MX_STORAGE_DENSE;
}

jlongArray NATIVE(device, jobject array) {
  return Guarded(e, [&] {
    std::array<int, 2> device{};
    Check(MXNDArrayGetContext(Handle(array), &device[0], &device[1]));
    return NewLongs(device.data(), 2);
  });
}

jlong NATIVE(detach, jobject array) {
  return Make(e, [&](void** out) { return MXNDArrayDetach(Handle(array), out); });
}

jlong NATIVE(row, jobject array, jlong index) {
  return Make(e, [&](void** out) { return MXNDArrayAt64(Handle(array), index, out); });
}

jlong NATIVE(rows, jobject array, jlong begin, jlong end) {
  return Make(e, [&](void** out) { return MXNDArraySlice64(Handle(array), begin, end, out); });
}

void NATIVE(waitToRead, jobject array) {
  Run(e, [&] { return MXNDArrayWaitToRead(Handle(array)); });
}

void NATIVE(read, jobject array, jobject memory, jint offset, jint count) {
  Run(e, [&] {
    void* handle = Handle(array);
    Check(MXNDArrayWaitToRead(handle));
    return WithMemory(
        memory, [&](char* data) { return MXNDArraySyncCopyToCPU(handle, data + offset, count); });
  });
}

void NATIVE(write, jobject array, jobject memory, jint offset, jint count) {
  Run(e, [&] {
    void* handle = Handle(array);
    Check(MXNDArrayWaitToWrite(handle));
    return WithMemory(
        memory, [&](char* data) { return MXNDArraySyncCopyFromCPU(handle, data + offset, count); });
  });
}

void NATIVE(saveArrays, jbyteArray path, jobjectArray arrays, jobjectArray names) {
  Run(e, [&] {
    auto handles = Handles(arrays);
    return MXNDArraySave(Bytes(path).c_str(), handles.size(), handles.data(), Texts(names).data());
  });
}

jobject NATIVE(loadArrays, jbyteArray source, jboolean is_path) {
  return Guarded(e, [&]() -> jobject {
    const std::string bytes = Bytes(source);
    uint32_t count = 0;
    uint32_t num_names = 0;
    void** arrays = nullptr;
    const char** names = nullptr;
    Check(is_path ? MXNDArrayLoad(bytes.c_str(), &count, &arrays, &num_names, &names)
                  : MXNDArrayLoadFromBuffer(bytes.data(), bytes.size(), &count, &arrays, &num_names,
                                            &names));
    jclass type = Checked(env->FindClass("sennit/Native$Loaded"));
    jmethodID constructor = Checked(env->GetMethodID(type, "<init>", "([J[Ljava/lang/String;)V"));
    return env->NewObject(type, constructor, NewLongs(arrays, count), NewStrings(names, num_names));
  });
}

// ---- Operators

jlong NATIVE(operator, jstring name) {
  return Make(e, [&](void** out) { return NNGetOpHandle(Text(name).c_str(), out); });
}

jobjectArray NATIVE(inputNames, jlong op) {
  return ListTexts(e, [&](uint32_t* count, const char*** names) {
    const char* unused = nullptr;
    const char** types = nullptr;
    const char** docs = nullptr;
    uint32_t num_args = 0;
    Check(MXSymbolGetAtomicSymbolInfo(Pointer(op), &unused, &unused, &num_args, names, &types,
                                      &docs, &unused));
    while (*count < num_args && std::strcmp(types[*count], "NDArray-or-Symbol") == 0) ++*count;
    return 0;
  });
}

jlongArray NATIVE(invoke, jlong op, jobjectArray inputs, jobjectArray keys, jobjectArray values,
                  jobjectArray targets) {
  return Guarded(e, [&] {
    auto operands = Handles(inputs);
    auto places = Handles(targets);
    Texts names(keys);
    auto count = static_cast<int>(places.size());
    void** outputs = places.empty() ? nullptr : places.data();
    Check(MXImperativeInvoke(Pointer(op), static_cast<int>(operands.size()), operands.data(),
                             &count, &outputs, names.size(), names.data(), Texts(values).data()));
    return NewLongs(outputs, places.empty() ? count : 0);
  });
}

jlong NATIVE(newCachedOp, jobject symbol) {
  return Make(e, [&](void** out) { return MXCreateCachedOp(Handle(symbol), out); });
}

void NATIVE(freeCachedOp, jlong graph) {
  Run(e, [&] { return MXFreeCachedOp(Pointer(graph)); });
}

jlongArray NATIVE(invokeCachedOp, jobject graph, jobjectArray inputs) {
  return Guarded(e, [&] {
    auto operands = Handles(inputs);
    int count = 0;
    void** outputs = nullptr;
    Check(MXInvokeCachedOp(Handle(graph), static_cast<int>(operands.size()), operands.data(),
                           &count, &outputs));
    return NewLongs(outputs, count);
  });
}

// ---- Autograd

jboolean NATIVE(setRecording, jboolean is_on) {
  return Get<int>(e, [&](int* previous) { return MXAutogradSetIsRecording(is_on, previous); }) != 0;
}

jboolean NATIVE(setTraining, jboolean is_on) {
  return Get<int>(e, [&](int* previous) { return MXAutogradSetIsTraining(is_on, previous); }) != 0;
}

jboolean NATIVE(isRecording) { return Get<bool>(e, MXAutogradIsRecording); }

jboolean NATIVE(isTraining) { return Get<bool>(e, MXAutogradIsTraining); }

void NATIVE(markVariable, jobject array, jint request, jobject gradient) {
  Run(e, [&] {
    std::array handles = {Handle(array), Handle(gradient)};
    auto number = static_cast<uint32_t>(request);
    return MXAutogradMarkVariables(1, &handles[0], &number, &handles[1]);
  });
}

jlong NATIVE(gradient, jobject array) {
  return Make(e, [&](void** out) { return MXNDArrayGetGrad(Handle(array), out); });
}

jlongArray NATIVE(backward, jobjectArray heads, jobjectArray head_gradients, jobjectArray variables,
                  jboolean retains_graph, jboolean creates_graph) {
  return Guarded(e, [&] {
    auto ends = Handles(heads);
    auto seeds = Handles(head_gradients);
    auto wanted = Handles(variables);
    void** gradients = nullptr;
    int* storages = nullptr;
    Check(MXAutogradBackwardEx(ends.size(), ends.data(), seeds.empty() ? nullptr : seeds.data(),
                               wanted.size(), wanted.data(), retains_graph, creates_graph, 1,
                               &gradients, &storages));
    return NewLongs(gradients, std::ssize(wanted));
  });
}

// ---- Symbols

jlong NATIVE(newVariable, jstring name) {
  return Make(e, [&](void** out) { return MXSymbolCreateVariable(Text(name).c_str(), out); });
}

jlong NATIVE(newGroup, jobjectArray symbols) {
  return Make(e, [&](void** out) {
    auto handles = Handles(symbols);
    return MXSymbolCreateGroup(handles.size(), handles.data(), out);
  });
}

jlong NATIVE(newNode, jlong op, jobjectArray keys, jobjectArray values) {
  return Make(e, [&](void** out) {
    Texts names(keys);
    return MXSymbolCreateAtomicSymbol(Pointer(op), names.size(), names.data(), Texts(values).data(),
                                      out);
  });
}

jlong NATIVE(copySymbol, jobject symbol) {
  return Make(e, [&](void** out) { return MXSymbolCopy(Handle(symbol), out); });
}

void NATIVE(compose, jobject symbol, jstring name, jobjectArray keys, jobjectArray inputs) {
  Run(e, [&] {
    auto handles = Handles(inputs);
    return MXSymbolCompose(Handle(symbol), name ? Text(name).c_str() : nullptr, handles.size(),
                           Texts(keys).data(), handles.data());
  });
}

void NATIVE(freeSymbol, jlong symbol) {
  Run(e, [&] { return MXSymbolFree(Pointer(symbol)); });
}

jlong NATIVE(parseSymbol, jstring json) {
  return Make(e, [&](void** out) { return MXSymbolCreateFromJSON(Text(json).c_str(), out); });
}

jlong NATIVE(loadSymbol, jbyteArray path) {
  return Make(e, [&](void** out) { return MXSymbolCreateFromFile(Bytes(path).c_str(), out); });
}

void NATIVE(saveSymbol, jobject symbol, jbyteArray path) {
  Run(e, [&] { return MXSymbolSaveToFile(Handle(symbol), Bytes(path).c_str()); });
}

jstring NATIVE(json, jobject symbol) {
  return Guarded(e, [&] {
    const char* json = nullptr;
    Check(MXSymbolSaveToJSON(Handle(symbol), &json));
    return NewString(json);
  });
}

jobjectArray NATIVE(listInputs, jobject symbol, jint kind) {
  return ListTexts(
      e, [&](auto... out) { return NNSymbolListInputNames(Handle(symbol), kind, out...); });
}

jobjectArray NATIVE(listOutputs, jobject symbol) {
  return ListTexts(e, [&](auto... out) { return MXSymbolListOutputs(Handle(symbol), out...); });
}

jlong NATIVE(output, jobject symbol, jint index) {
  return Make(e, [&](void** out) { return MXSymbolGetOutput(Handle(symbol), index, out); });
}

jlong NATIVE(internals, jobject symbol) {
  return Make(e, [&](void** out) { return MXSymbolGetInternals(Handle(symbol), out); });
}

jobjectArray NATIVE(inferShapes, jobject symbol, jobjectArray names, jobjectArray shapes) {
  return Guarded(e, [&] {
    Texts keys(names);
    const Shapes<int64_t> given(shapes);
    std::array<size_t, 3> counts{};
    std::array<const int*, 3> ranks{};
    std::array<const int64_t**, 3> sizes{};
    int is_complete = 0;
    Check(MXSymbolInferShapeEx64(Handle(symbol), keys.size(), keys.data(), given.starts.data(),
                                 given.sizes.data(), &counts[0], &ranks[0], &sizes[0], &counts[1],
                                 &ranks[1], &sizes[1], &counts[2], &ranks[2], &sizes[2],
                                 &is_complete));
    return NewObjects(java.long_array, counts[0] + counts[1] + counts[2], [&](size_t i) {
      size_t role = 0;
      while (i >= counts[role]) i -= counts[role++];
      return ranks[role][i] < 0 ? nullptr : NewLongs(sizes[role][i], ranks[role][i]);
    });
  });
}

jlongArray NATIVE(inferTypes, jobject symbol, jobjectArray names, jlongArray dtypes) {
  return Guarded(e, [&] {
    Texts keys(names);
    std::array<uint32_t, 3> counts{};
    std::array<const int*, 3> found{};
    int is_complete = 0;
    Check(MXSymbolInferType(Handle(symbol), keys.size(), keys.data(), Numbers<int>(dtypes).data(),
                            &counts[0], &found[0], &counts[1], &found[1], &counts[2], &found[2],
                            &is_complete));
    std::vector<int> all;
    for (size_t role = 0; role < 3; ++role)
      all.insert(all.end(), found[role], found[role] + counts[role]);
    return NewLongs(all.data(), std::ssize(all));
  });
}

// ---- Executors

jlong NATIVE(bind, jobject symbol, jint device_type, jint device_id, jobjectArray arguments,
             jobjectArray gradients, jlongArray requests, jobjectArray states) {
  return Make(e, [&](void** out) {
    auto values = Handles(arguments);
    auto kept = Handles(states);
    return MXExecutorBind(Handle(symbol), device_type, device_id, values.size(), values.data(),
                          Handles(gradients).data(), Numbers<uint32_t>(requests).data(),
                          kept.size(), kept.data(), out);
  });
}

void NATIVE(freeExecutor, jlong executor) {
  Run(e, [&] { return MXExecutorFree(Pointer(executor)); });
}

void NATIVE(executorForward, jobject executor, jboolean is_training) {
  Run(e, [&] { return MXExecutorForward(Handle(executor), is_training); });
}

void NATIVE(executorBackward, jobject executor, jobjectArray head_gradients) {
  Run(e, [&] {
    auto seeds = Handles(head_gradients);
    return MXExecutorBackward(Handle(executor), seeds.size(), seeds.data());
  });
}

jlongArray NATIVE(executorOutputs, jobject executor) {
  return Guarded(e, [&] {
    uint32_t count = 0;
    void** outputs = nullptr;
    Check(MXExecutorOutputs(Handle(executor), &count, &outputs));
    return NewLongs(outputs, count);
  });
}

// ---- Predictors

jlong NATIVE(newPredictor, jstring json, jbyteArray parameters, jint device_type, jint device_id,
             jobjectArray names, jobjectArray shapes, jobjectArray outputs) {
  return Make(e, [&](void** out) {
    const std::string bytes = Bytes(parameters);
    Texts keys(names);
    Texts nodes(outputs);
    const Shapes<uint32_t> given(shapes);
    return MXPredCreatePartialOut(Text(json).c_str(), bytes.data(), static_cast<int>(bytes.size()),
                                  device_type, device_id, keys.size(), keys.data(),
                                  given.starts.data(), given.sizes.data(), nodes.size(),
                                  nodes.data(), out);
  });
}

jlong NATIVE(reshapePredictor, jobject predictor, jobjectArray names, jobjectArray shapes) {
  return Make(e, [&](void** out) {
    Texts keys(names);
    const Shapes<uint32_t> given(shapes);
    return MXPredReshape(keys.size(), keys.data(), given.starts.data(), given.sizes.data(),
                         Handle(predictor), out);
  });
}

void NATIVE(freePredictor, jlong predictor) {
  Run(e, [&] { return MXPredFree(Pointer(predictor)); });
}

void NATIVE(predictorInput, jobject predictor, jstring name, jfloatArray values) {
  Run(e, [&] {
    void* handle = Handle(predictor);
    const std::string key = Text(name);
    const jsize count = env->GetArrayLength(values);
    return WithMemory(values, [&](void* data) {
      return MXPredSetInput(handle, key.c_str(), static_cast<float*>(data), count);
    });
  });
}

void NATIVE(predictorForward, jobject predictor) {
  Run(e, [&] { return MXPredForward(Handle(predictor)); });
}

jint NATIVE(predictorOutputCount, jobject predictor) {
  return Guarded(e, [&] {
    void* handle = Handle(predictor);
    int count = 0;
    for (int dtype = 0; MXPredGetOutputType(handle, count, &dtype) == 0;) ++count;
    return count;
  });
}

jlongArray NATIVE(predictorOutputShape, jobject predictor, jint index) {
  return Guarded(e, [&] {
    uint32_t rank = 0;
    uint32_t* sizes = nullptr;
    Check(MXPredGetOutputShape(Handle(predictor), index, &sizes, &rank));
    return NewLongs(sizes, rank);
  });
}

// This waits for the whole model, too long to hold up the collector for the sake of one copy.
void NATIVE(predictorOutput, jobject predictor, jint index, jfloatArray values) {
  Guarded(e, [&] {
    const jsize count = env->GetArrayLength(values);
    const auto output = std::make_unique_for_overwrite<float[]>(count);
    Check(MXPredGetOutput(Handle(predictor), index, output.get(), count));
    env->SetFloatArrayRegion(values, 0, count, output.get());
  });
}
