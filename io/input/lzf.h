/* h5py's own compression. h5py ships no plug-in for it, and Debian 12's does not load. */
#pragma once

enum { GS_LZF_FILTER = 32000 };

/* Lets HDF5 read it. */
void gs_lzf_register(void);
