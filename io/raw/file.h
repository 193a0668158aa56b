/* An open file of one of the formats in this folder, and what each format tells of its arrays. */
#pragma once

#include "io/array/encoding.h"
#include "io/array/shape.h"
#include "io/array/sparse.h"
#include "io/raw/bytes.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are read as little-endian");

typedef struct gs_raw_file gs_raw_file;

/* What lies at a path in a file, as its header states it. Zero means that nothing does. */
typedef struct gs_raw_member {
  enum { GS_RAW_MISSING, GS_RAW_ARRAY, GS_RAW_GROUP, GS_RAW_REFUSED } kind;
  gs_error refusal;        /* what follows the name in the message: "holds strings; ..." */
  gs_sparse_layout layout; /* of a group that is a sparse matrix, whose shape is in `extents` */
  gs_origin origin;

  int axes; /* may exceed GS_MAX_AXES */
  long double extents[GS_MAX_AXES];
  gs_stored type;
  gs_stored type_in_file; /* MATLAB stores small whole numbers in a narrower type */
  bool boolean, big_endian;
  bool fortran_order;    /* the first axis is the fastest */
  bool rows_have_length; /* as in gs_contiguous */
  gs_bytes bytes;        /* from the first value on; they may be too few */
} gs_raw_member;

/* Makes the member one that is refused, for the reason that printf formats. */
#define GS_REFUSE_MEMBER(member, ...)                                                              \
  ((member)->kind = GS_RAW_REFUSED, gs_error_set(&(member)->refusal, __VA_ARGS__))

/* The end of a message about values of the wrong kind, and about a damaged file. */
#define GS_SAVE_AS_REAL "; save it as an array of real floats or integers"
#define GS_SAVE_AGAIN "; copy or save it again"

typedef struct gs_raw_query {
  const char *path; /* with no slash at either end, so "" is the file as a whole */
  /* If it is not null and a group is found, this is called with the name of each member. */
  void (*list)(void *state, const char *name);
  void *state;
} gs_raw_query;

/* A format. It describes what is at a path in a member that starts as zero. A failure means that
 * the whole file is refused, and the caller puts the file's name before the message. */
typedef gsyrk_status gs_raw_find(gs_raw_file *file, const gs_raw_query *query,
                                 gs_raw_member *member, gs_error *error);

struct gs_raw_file {
  gs_path path;
  gs_bytes bytes;
  gs_raw_find *find;
  struct gs_raw_stream *streams; /* a list of its inflaters */
  gs_raw_file *next;
};

/* Gives the inflated bytes of a deflate stream in the file: `size` of them, or as many as it can
 * hold at most. They stay valid until the next call, or for good after gs_raw_file_keep. Arrays in
 * the same stream share an inflater, so that it is not inflated anew for each. */
gsyrk_status gs_raw_file_inflate(gs_raw_file *file, gs_deflated stream, int64_t size,
                                 gs_bytes *bytes, gs_error *error);

/* Keeps the bytes' inflater, if they have one, until the file is closed. */
void gs_raw_file_keep(gs_raw_file *file, const gs_bytes *bytes);

/* Closes and frees a file, and those that follow it in its list. Accepts null. */
void gs_raw_file_close(gs_raw_file *file);
