## gsyrk_gemm against Octave's own products.

%!function c = by_loop (a, b)
%!  c = zeros (rows (a), columns (b), max (size (a, 3), size (b, 3)));
%!  for l = 1:size (c, 3)
%!    c(:,:,l) = double (a(:,:,min (l, end))) * double (b(:,:,min (l, end)));
%!  end
%!endfunction

%!function path = matlab_file ()
%!  path = fullfile (getenv ("GSYRK_DATA"), "matlab_array.mat");
%!endfunction

%!shared a, b
%! rand ("seed", 6);
%! a = rand (5, 4, 100);
%! b = rand (4, 5, 100);

%!assert (gsyrk_gemm (a, b), by_loop (a, b), 1e-13)
%!assert (gsyrk_gemm ([1 2; 3 4], [5 6; 7 8]), [19 22; 43 50])
%!assert (gsyrk_gemm ([5 6; 7 8], [1 2; 3 4]), [23 34; 31 46])
%!assert (gsyrk_gemm (a, b(:,:,1)), by_loop (a, b(:,:,1)), 1e-13)
%!assert (gsyrk_gemm (a(:,:,1), b), by_loop (a(:,:,1), b), 1e-13)

%!testif ; exist (matlab_file (), "file")
%! warning ("off", "all", "local");
%! saved = load (matlab_file ());
%! assert (gsyrk_gemm (saved.a2x2x2, saved.a2x2), by_loop (saved.a2x2x2, saved.a2x2));

## Sizes of 1 expand, in any dimension.
%!test
%! c = gsyrk_gemm (reshape (a(:,:,1:6), 5, 4, 3, 1, 2), reshape (b(:,:,1:8), 4, 5, 1, 4, 2));
%! assert (size (c), [5 5 3 4 2]);
%! [i, j, k] = ndgrid (1:3, 1:4, 0:1);
%! assert (c(:,:,:), by_loop (a(:,:,i + 3*k), b(:,:,j + 4*k)), 1e-13);

%!test
%! at = permute (a, [2 1 3]);
%! bt = permute (b, [2 1 3]);
%! assert (gsyrk_gemm (at, b, "TransposeA", true), by_loop (a, b), 1e-13);
%! assert (gsyrk_gemm (a, bt, "transposeb", 1), by_loop (a, b), 1e-13);

%!test
%! c = rand (5, 5, 100);
%! assert (gsyrk_gemm (a, b, "Alpha", 2, "Beta", -3, "C", c), 2 * by_loop (a, b) - 3 * c, 1e-13);
%! assert (gsyrk_gemm (a, b, "Beta", 1, "C", eye (5)), by_loop (a, b) + full (eye (5)), 1e-13);
%! assert (gsyrk_gemm (a, b, "Beta", 0, "C", NaN (5, 5, 100)), gsyrk_gemm (a, b));

%!test
%! i = [100 1 7 7];
%! assert (gsyrk_gemm (a, b, "AIndices", i, "BIndices", uint8 (4:-1:1)),
%!         by_loop (a(:,:,i), b(:,:,4:-1:1)), 1e-13);
%! assert (gsyrk_gemm (a, b, "AIndices", 9), by_loop (a(:,:,9), b), 1e-13);

## Classes.
%!assert (gsyrk_gemm (single (a), single (b)), single (by_loop (a, b)), 1e-5)
%!assert (class (gsyrk_gemm (single (a), single (b))), "single")
%!assert (gsyrk_gemm (single (a), b), by_loop (single (a), b), 1e-13)
%!assert (gsyrk_gemm (single (a), single (b), "OutputType", "double"),
%!        by_loop (single (a), single (b)), 1e-13)
%!assert (gsyrk_gemm (int32 (16777217), single (1)), 16777217)
%!assert (gsyrk_gemm (uint8 ([200 200]), [true; true]), int64 (400))
%!assert (gsyrk_gemm (intmax ("int32"), intmax ("int32")), int64 (intmax ("int32")) ^ 2)
%!test
%! x = int32 (randi ([-99999 99999], 4, 4, 70000));
%! wanted = sum (permute (double (x), [1 4 3 2]) .* permute (double (x), [4 2 3 1]), 4);
%! assert (isequal (gsyrk_gemm (x, x), int64 (wanted)));
%!warning <1 values are too large> gsyrk_gemm (1e30, 1e30, "OutputType", "single");

%!assert (gsyrk_gemm (zeros (2, 0, 3), zeros (0, 4)), zeros (2, 4, 3))
%!assert (gsyrk_gemm (zeros (2, 3, 0), ones (3)), zeros (2, 3, 0))
%!test
%! x = rand (300);
%! alone = gsyrk_gemm (x, x, "Threads", 1);
%! assert (gsyrk_gemm (x, x, "Threads", 3), alone);
%! clear gsyrk_gemm;
%! assert (gsyrk_gemm (x, x), alone);

%!error <a is 5x4x100 and b is 5x4x100: the columns> gsyrk_gemm (a, a)
%!error <a gives 100 pages and b 2> gsyrk_gemm (a, b(:,:,1:2))
%!error <AIndices\(2\) is 101, but .* from 1 to 100> gsyrk_gemm (a, b(:,:,1), "AIndices", [1 101])
%!error <BIndices\(1\) is 0> gsyrk_gemm (a, b, "BIndices", 0)
%!error <C is 5x5x2> gsyrk_gemm (a, b, "Beta", 1, "C", ones (5, 5, 2))
%!error <C needs Beta> gsyrk_gemm (a, b, "C", ones (5))
%!error <Beta needs C> gsyrk_gemm (a, b, "Beta", 1)
%!error <whole number> gsyrk_gemm (int32 (1), int32 (1), "Alpha", 0.5)
%!error <C must be int32 or int64> gsyrk_gemm (int32 (1), int32 (1), "Beta", 1, "C", 0.5)
%!error <64-bit> gsyrk_gemm (int64 (1), 1)
%!error <b must be real> gsyrk_gemm (1, 1i)
%!error <a must be full> gsyrk_gemm (speye (2), 1)
%!error <a must hold numbers> gsyrk_gemm ("a", 1)
%!error <'Alpha'.* not '%s'> gsyrk_gemm (1, 1, "%s", 1)
%!error <Alpha has no value> gsyrk_gemm (1, 1, "Alpha")
%!error <usage> gsyrk_gemm (1)
%!assert (any (strfind (get_help_text (file_in_loadpath ("gsyrk_gemm.m")), "AIndices")))
