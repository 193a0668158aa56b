/* The tools that store arrays by columns, and count from 1. */
#pragma once

/* The tool that saved an array. All but GS_PLAIN are of that kind. */
typedef enum gs_origin { GS_PLAIN, GS_MATLAB, GS_JULIA, GS_OCTAVE } gs_origin;
