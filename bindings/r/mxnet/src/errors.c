#include <stdarg.h>
#include <stdio.h>

#include "glue.h"

static __attribute__((noreturn)) void signal_error(const char* message) {
  SEXP text = PROTECT(as_text(message));
  SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("mxnet"))));
  Rf_eval(PROTECT(Rf_lang2(Rf_install("fail"), text)), package);
  Rf_error("%s", message); /* Not reached. */
}

void fail(const char* format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  signal_error(message);
}

void check(int status) {
  if (status != 0) signal_error(MXGetLastError());
}
