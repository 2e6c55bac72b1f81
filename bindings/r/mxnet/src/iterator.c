#include <string.h>

#include "glue.h"

/* Gives the kind of iterator with that name, and returns the types of its settings. */
static SEXP describe(SEXP name, DataIterCreator* kind) {
  const char* wanted = text_of(name, "an iterator's name");
  uint32_t num_kinds;
  DataIterCreator* kinds;
  check(MXListDataIters(&num_kinds, &kinds));
  for (uint32_t i = 0; i < num_kinds; ++i) {
    uint32_t count;
    const char *found, *doc, **names, **types, **docs;
    check(MXDataIterGetIterInfo(*kind = kinds[i], &found, &doc, &count, &names, &types, &docs));
    if (strcmp(found, wanted) == 0) return as_argument_types(count, names, types);
  }
  fail("this build of Sennit has no iterator %s", wanted);
}

SEXP iterator_types(SEXP name) {
  DataIterCreator kind;
  return describe(name, &kind);
}

SEXP iterator_create(SEXP name, SEXP settings) {
  collect_if_due();
  DataIterCreator kind;
  describe(name, &kind);
  DataIterHandle iterator;
  check(MXDataIterCreateIter(kind, Rf_length(settings),
                             texts_of(Rf_getAttrib(settings, R_NamesSymbol)), texts_of(settings),
                             &iterator));
  return adopt(iterator, ITERATOR, 32e6); /* A guess at its buffers. */
}

SEXP iterator_reset(SEXP iterator) {
  check(MXDataIterBeforeFirst(handle_of(iterator, ITERATOR)));
  return R_NilValue;
}

SEXP iterator_next(SEXP iterator) {
  collect_if_due();
  int is_found;
  check(MXDataIterNext(handle_of(iterator, ITERATOR), &is_found));
  return Rf_ScalarLogical(is_found);
}

/* It lists the data and the labels. */
SEXP iterator_batch(SEXP iterator) {
  NDArrayHandle arrays[2];
  check(MXDataIterGetData(handle_of(iterator, ITERATOR), arrays));
  check(MXDataIterGetLabel(handle_of(iterator, ITERATOR), arrays + 1));
  return adopt_arrays(2, arrays, false);
}

SEXP iterator_padding(SEXP iterator) {
  int count;
  check(MXDataIterGetPadNum(handle_of(iterator, ITERATOR), &count));
  return Rf_ScalarInteger(count);
}
