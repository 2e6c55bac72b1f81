/* A handle is the address of an external pointer, whose tag is its kind and whose protected value
 * is its size in bytes. R restores such a pointer from a file with a null address. */
#include <math.h>
#include <string.h>

#include "glue.h"

static const struct {
  const char* name;
  int (*free)(void*);
} kinds[NUM_KINDS] = {{"MXNDArray", MXNDArrayFree},
                      {"MXSymbol", MXSymbolFree},
                      {"MXExecutor", MXExecutorFree},
                      {"MXPredictor", MXPredFree},
                      {"MXNativeIter", MXDataIterFree}};

/* R's collector does not see this memory, so it is counted here. A quick collection finds young
 * temporaries. A full one takes ten times as long, and so waits for more garbage. */
#define GROWTH_BEFORE_QUICK (64.0 * 1024 * 1024)
#define GROWTH_BEFORE_FULL (256.0 * 1024 * 1024)
#define BYTES_OF_HANDLE 1024.0
static double held_bytes = 0;
/* The least that was held since the last collection of each sort. */
static double least_since_quick = 0;
static double least_since_full = 0;

/* The allowance grows with what is in use, so that loading a large model takes few collections. */
static bool has_grown(double since, double allowance) {
  return held_bytes - since > fmax(allowance, least_since_full / 2);
}

static void collect(bool full) {
  SEXP no = PROTECT(Rf_ScalarLogical(false));
  SEXP call = PROTECT(Rf_lang4(Rf_install("gc"), no, no, PROTECT(Rf_ScalarLogical(full))));
  Rf_eval(call, R_BaseEnv);
  UNPROTECT(3);
}

void collect_if_due(void) {
  if (!has_grown(least_since_quick, GROWTH_BEFORE_QUICK)) return;
  collect(false);
  if (has_grown(least_since_full, GROWTH_BEFORE_FULL)) {
    collect(true);
    least_since_full = held_bytes;
  }
  least_since_quick = held_bytes;
}

static bool has_kind(SEXP object, Kind kind) {
  return TYPEOF(object) == EXTPTRSXP && R_ExternalPtrTag(object) == Rf_install(kinds[kind].name);
}

static void release(SEXP object) {
  for (Kind kind = 0; kind < NUM_KINDS; ++kind) {
    if (!has_kind(object, kind) || R_ExternalPtrAddr(object) == NULL) continue;
    kinds[kind].free(R_ExternalPtrAddr(object));
    R_ClearExternalPtr(object);
    held_bytes -= REAL(R_ExternalPtrProtected(object))[0];
    least_since_quick = fmin(least_since_quick, held_bytes);
    least_since_full = fmin(least_since_full, held_bytes);
  }
}

SEXP adopt(void* handle, Kind kind, double bytes) {
  SEXP size = PROTECT(Rf_ScalarReal(bytes + BYTES_OF_HANDLE));
  SEXP object = PROTECT(R_MakeExternalPtr(handle, Rf_install(kinds[kind].name), size));
  R_RegisterCFinalizer(object, release);
  held_bytes += REAL(size)[0];
  Rf_setAttrib(object, R_ClassSymbol, PROTECT(Rf_mkString(kinds[kind].name)));
  UNPROTECT(3);
  return object;
}

void* handle_of(SEXP object, Kind kind) {
  if (!has_kind(object, kind)) {
    SEXP classes = Rf_getAttrib(object, R_ClassSymbol);
    fail("expected an %s, not a value of the kind '%s'", kinds[kind].name,
         Rf_isNull(classes) ? Rf_type2char(TYPEOF(object)) : CHAR(STRING_ELT(classes, 0)));
  }
  if (R_ExternalPtrAddr(object) == NULL) {
    fail("this %s is closed, or was restored by readRDS() or load(), which cannot keep it",
         kinds[kind].name);
  }
  return R_ExternalPtrAddr(object);
}

void** handles_of(SEXP objects, Kind kind) {
  void** handles = NEW(void*, Rf_length(objects));
  for (int i = 0; i < Rf_length(objects); ++i) handles[i] = handle_of(VECTOR_ELT(objects, i), kind);
  return handles;
}

SEXP handle_close(SEXP object) {
  release(object);
  return R_NilValue;
}

SEXP handle_is_open(SEXP object) {
  return Rf_ScalarLogical(TYPEOF(object) == EXTPTRSXP && R_ExternalPtrAddr(object) != NULL);
}

SEXP handle_check(SEXP object, SEXP class_name) {
  for (Kind kind = 0; kind < NUM_KINDS; ++kind) {
    if (strcmp(kinds[kind].name, text_of(class_name, "a class")) == 0) handle_of(object, kind);
  }
  return R_NilValue;
}
