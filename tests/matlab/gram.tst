## gsyrk_gram against Octave's own products.

%!function pages = each (f, count)
%!  pages = cell2mat (reshape (arrayfun (f, 1:count, "UniformOutput", false), 1, 1, []));
%!endfunction

%!shared source, lists, w, x
%! rand ("seed", 6);
%! source = rand (3, 50);
%! lists = [randi(50, 7, 20); repmat([1 50], 1, 10)];
%! w = rand (8, 20) - 0.3;
%! x = @(l) source(:, lists(:,l));

%!assert (gsyrk_gram ([1 2 3; 4 5 6], [1; 3]), [10 22; 22 52])
%!assert (gsyrk_gram (source, lists), each (@(l) x(l) * x(l)', 20), 1e-13)
%!assert (gsyrk_gram (source, uint16 (lists), "Form", "inner"), each (@(l) x(l)' * x(l), 20), 1e-13)
%!assert (gsyrk_gram (source, lists, "Center", "mean", "Divide", "n-1"),
%!        each (@(l) cov (x(l)'), 20), 1e-13)

%!test
%! c = rand (3, 20);
%! base = [2 1 0; 1 3 -1; 0 -1 4];
%! [G, b] = gsyrk_gram (source, lists, "Weights", w, "Center", c, "Divide", "n", "Base", base,
%!                      "Ridge", 1:20, "RidgeTrace", 0.5, "Rhs", 2 * w);
%! for l = 1:20
%!   y = x(l) - c(:,l);
%!   S = y * diag (w(:,l)) * y' / 8 + base;
%!   assert (G(:,:,l), S + (l + 0.5 * trace (S)) * eye (3), 1e-12);
%!   assert (b(:,l), y * 2 * w(:,l), 1e-13);
%! end

%!test
%! [G, b] = gsyrk_gram (source, lists, "Ridge", 2, "Rhs", 1, "Packed", true);
%! assert (size (G), [6 20]);
%! assert (G(:,5), (x(5) * x(5)' + 2 * eye (3))(triu (true (3))), 1e-13);
%! assert (b(:,5), sum (x(5), 2), 1e-13);

%!test
%! [G, centre, count] = gsyrk_gram ([0 1], [1; 2], "Weights", [3; 3], "Center", "mean",
%!                                  "Divide", "sum-1", "Also", {"mean", "count"});
%! assert ([G, centre, count], [0.3, 0.5, 2], 1e-15);
%! [G, b, count] = gsyrk_gram ([1 3], {[1 2], []}, "Divide", "sum", "Rhs", 1, "Also", "count");
%! assert ([G(:)'; b; count], [5 0; 4 0; 2 0]);
%!warning <too little for Divide> gsyrk_gram (source, 1, "Divide", "sum-1");

## Lists of different lengths.
%!test
%! padded = [4 -1 9; 2 -1 -1];
%! for form = {"outer", "inner"}
%!   wanted = gsyrk_gram (source, padded, "Form", form{1});
%!   assert (gsyrk_gram (source, {[4 2], [], 9}, "Form", form{1}), wanted, 1e-14);
%!   assert (gsyrk_gram (source, max (padded, 0), "Pad", 0, "Form", form{1}), wanted);
%!   assert (gsyrk_gram (source, [4 NaN 9; 2 NaN NaN], "Pad", NaN, "Form", form{1}), wanted);
%! end
%! assert (gsyrk_gram ([1 2 3], {[1 3], [], 2}, "Weights", {[10; 1], [], -1})(:)', [19 0 -4]);

## Classes.
%!assert (gsyrk_gram (single ([1 2]), [1; 2], "Weights", [1; 2]), single (9))
%!assert (gsyrk_gram (uint8 ([200 100]), [1; 2]), single (50000))
%!assert (gsyrk_gram (int32 (16777217), 1), 16777217 ^ 2)
%!assert (gsyrk_gram (single (4097), 1, "OutputType", "double"), 4097 ^ 2)
%!assert (gsyrk_gram (source, zeros (4, 0)), zeros (3, 3, 0))
%!assert (gsyrk_gram (source, zeros (0, 2)), zeros (3, 3, 2))
%!warning <weights sum to 0> gsyrk_gram (source, [1; 2], "Center", "mean", "Weights", [1; -1]);

%!error <indices\(2\) is 0, but .* from 1 to 50> gsyrk_gram (source, [1; 0])
%!error <indices\(1\) is 51> gsyrk_gram (source, 51)
%!error <indices\{2\}\(1\) is 2.7> gsyrk_gram (source, {1, 2.7})
%!error <indices\(1\) is (nan|NaN)> gsyrk_gram (source, NaN)
%!error <logical mask> gsyrk_gram (source, true (50, 1))
%!error <source is 2x2x2> gsyrk_gram (ones (2, 2, 2), 1)
%!error <Weights is 20x8, but must be 8x20> gsyrk_gram (source, lists, "Weights", w')
%!error <Weights\{1\} has 1 values> gsyrk_gram (source, {[1 2]}, "Weights", {1})
%!error <Center is 3x1> gsyrk_gram (source, lists, "Center", [1; 2; 3])
%!error <symmetric> gsyrk_gram (source, lists, "Base", magic (3))
%!error <\(2,3\) is 1, but \(3,2\) is 0> gsyrk_gram (source, lists, "Base", [1e6 0 0; 0 2 1; 0 0 2])
%!error <symmetric> gsyrk_gram (source, lists, "Base", [1 0 0; NaN 1 0; 0 0 1])
%!assert (gsyrk_gram (source, zeros (0, 1), "Base", [1 0 0; eps 1 0; 0 0 1]), eye (3))
%!error <Ridge is 1x2> gsyrk_gram (source, lists, "Ridge", [1 2])
%!error <outer form only> gsyrk_gram (source, lists, "Form", "inner", "Weights", w)
%!error <'outer', 'inner', not 'both'> gsyrk_gram (source, lists, "Form", "both")
%!error <needs Rhs> [G, b] = gsyrk_gram (source, lists);
%!error <limit is 8192> gsyrk_gram (ones (1e6, 1), 1)
