/* The .safetensors format: the length of a JSON header, that header, and the tensors' values. */
#pragma once

#include "io/raw/file.h"

gs_raw_find gs_safetensors_find;
