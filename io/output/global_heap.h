/* Reading strings of variable length, which HDF5 stores in its global heap.
 *
 * The heap has no checksum in any version of the file format, and HDF5 can crash or loop for ever
 * on a damaged one. So HDF5 is asked only where a string is, and the heap is parsed here. Its
 * layout is in the HDF5 File Format Specification, under "Global Heap".
 */
#pragma once

#include <hdf5.h>
#include <stdbool.h>
#include <stdint.h>

/* What an attribute stores in place of each string. */
typedef struct __attribute__((packed)) gs_heap_id {
  uint32_t length;
  uint64_t collection; /* the address of the part of the heap that holds the string */
  uint32_t index;      /* of the string in that collection */
} gs_heap_id;

/* The memory type with which H5Aread gives a gs_heap_id for each string. Do not close it. */
hid_t gs_heap_id_type(void);

/* Reads a string from a file that is open with the sec2 driver. The caller frees it. Returns null
 * if the structure of its collection is damaged; damage to the characters is not found here. */
char *gs_heap_read_string(hid_t file, gs_heap_id id);

/* Whether HDF5 can safely read a dataset of such strings, in such a file. */
bool gs_heap_is_sound(hid_t file, hid_t dataset);
