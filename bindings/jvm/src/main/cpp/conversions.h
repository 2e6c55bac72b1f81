// Carries texts, lists, handles and errors between Java and the C API.
#pragma once

#include <jni.h>
#include <mxnet/c_api/base.h>

#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <vector>

namespace sennit::jni {

// What JNI_OnLoad looks up.
struct Java {
  jclass native, string, long_array, byte_buffer;
  jmethodID encode, decode, fail, handle;
};
inline Java java;
inline thread_local JNIEnv* env = nullptr;

// Unwinds to Guarded while an exception of Java's is pending.
struct Thrown {};

// The body of every native method.
template <class Body>
auto Guarded(JNIEnv* caller, Body body) -> decltype(body()) {
  env = caller;
  try {
    return body();
  } catch (const Thrown&) {  // NOLINT(bugprone-empty-catch): Java gets it on return
  } catch (const std::bad_alloc&) {
    env->ThrowNew(env->FindClass("java/lang/OutOfMemoryError"), "in Sennit's native methods");
  }
  return decltype(body())();
}

template <class T>
T Checked(T result) {
  if (env->ExceptionCheck()) throw Thrown();
  return result;
}

// JNI's own strings are not quite UTF-8, so Java does the coding.
inline jstring NewString(const char* text) {
  const auto size = static_cast<jsize>(std::strlen(text));
  jbyteArray bytes = Checked(env->NewByteArray(size));
  env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text));
  jobject string = Checked(env->CallStaticObjectMethod(java.native, java.decode, bytes));
  env->DeleteLocalRef(bytes);
  return static_cast<jstring>(string);
}

inline void Check(int status) {
  if (status == 0) return;
  env->CallStaticVoidMethod(java.native, java.fail, NewString(MXGetLastError()));
  throw Thrown();
}

inline std::string Bytes(jbyteArray array) {
  std::string bytes(env->GetArrayLength(array), '\0');
  env->GetByteArrayRegion(array, 0, static_cast<jsize>(bytes.size()),
                          reinterpret_cast<jbyte*>(bytes.data()));
  return bytes;
}

inline std::string Text(jobject string) {
  jobject bytes = Checked(env->CallStaticObjectMethod(java.native, java.encode, string));
  std::string text = Bytes(static_cast<jbyteArray>(bytes));
  env->DeleteLocalRef(bytes);
  return text;
}

inline void* Pointer(jlong handle) {
  return reinterpret_cast<void*>(handle);  // NOLINT(performance-no-int-to-ptr): it is no address
}

inline jlong Number(const void* handle) { return reinterpret_cast<jlong>(handle); }
inline jlong Number(int64_t number) { return number; }

// That of a Resource, which as an argument of the native method is safe from the cleaner.
inline void* Handle(jobject resource) {
  return resource ? Pointer(Checked(env->CallLongMethod(resource, java.handle))) : nullptr;
}

template <class Convert>
auto Converted(jobjectArray array, Convert convert) {
  std::vector<decltype(convert(nullptr))> items(array ? env->GetArrayLength(array) : 0);
  for (size_t i = 0; i < items.size(); ++i) {
    jobject item = env->GetObjectArrayElement(array, static_cast<jsize>(i));
    items[i] = convert(item);
    env->DeleteLocalRef(item);
  }
  return items;
}

inline std::vector<void*> Handles(jobjectArray resources) { return Converted(resources, Handle); }

class Texts {
 public:
  explicit Texts(jobjectArray strings) : texts_(Converted(strings, Text)) {
    for (const std::string& text : texts_) pointers_.push_back(text.c_str());
  }
  Texts(const Texts&) = delete;
  Texts& operator=(const Texts&) = delete;

  int size() const { return static_cast<int>(texts_.size()); }
  const char** data() { return texts_.empty() ? nullptr : pointers_.data(); }

 private:
  std::vector<std::string> texts_;
  std::vector<const char*> pointers_;
};

template <class T>
std::vector<T> Numbers(jobject long_array) {
  auto* array = static_cast<jlongArray>(long_array);
  std::vector<jlong> numbers(env->GetArrayLength(array));
  env->GetLongArrayRegion(array, 0, static_cast<jsize>(numbers.size()), numbers.data());
  return {numbers.begin(), numbers.end()};
}

// A long[][], as the C API lays out shapes.
template <class Size>
struct Shapes {
  explicit Shapes(jobjectArray shapes) {
    for (const std::vector<Size>& shape : Converted(shapes, Numbers<Size>)) {
      sizes.insert(sizes.end(), shape.begin(), shape.end());
      starts.push_back(static_cast<Size>(sizes.size()));
    }
  }
  std::vector<Size> starts = {0}, sizes;
};

// Of numbers or handles.
template <class T>
jlongArray NewLongs(const T* items, int64_t count) {
  std::vector<jlong> numbers;
  for (int64_t i = 0; i < count; ++i) numbers.push_back(Number(items[i]));
  const auto size = static_cast<jsize>(numbers.size());
  jlongArray array = Checked(env->NewLongArray(size));
  env->SetLongArrayRegion(array, 0, size, numbers.data());
  return array;
}

template <class Make>
jobjectArray NewObjects(jclass type, size_t count, Make make) {
  jobjectArray array = Checked(env->NewObjectArray(static_cast<jsize>(count), type, nullptr));
  for (size_t i = 0; i < count; ++i) {
    jobject item = make(i);
    env->SetObjectArrayElement(array, static_cast<jsize>(i), item);
    env->DeleteLocalRef(item);
  }
  return array;
}

inline jobjectArray NewStrings(const char** texts, size_t count) {
  return NewObjects(java.string, count, [&](size_t i) { return NewString(texts[i]); });
}

// Gives the status of `use(address)` for a direct buffer or a primitive array, without a copy.
// The collector is held up meanwhile, so `use` should not wait, and must not call Java.
template <class Use>
int WithMemory(jobject memory, Use use) {
  if (env->IsInstanceOf(memory, java.byte_buffer))
    return use(static_cast<char*>(env->GetDirectBufferAddress(memory)));
  auto* array = static_cast<jarray>(memory);
  void* address = env->GetPrimitiveArrayCritical(array, nullptr);
  if (address == nullptr) throw std::bad_alloc();
  const int status = use(static_cast<char*>(address));
  env->ReleasePrimitiveArrayCritical(array, address, 0);
  return status;
}

}  // namespace sennit::jni
