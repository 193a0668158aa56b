## gsyrk_solve against Octave's backslash.

%!shared source, lists, w, y, x
%! rand ("seed", 7);
%! source = rand (3, 50) - 0.5;
%! lists = randi (50, 9, 20);
%! w = rand (9, 20);
%! y = rand (2, 50);
%! x = @(l) source(:, lists(:,l));

## A response is weighted, and Rhs is not.
%!assert (gsyrk_solve ([1 1 1], [1; 2; 3], "Weights", [1; 0.5; 0.5], "Response", [7 7 7]), 7, 1e-14)
%!assert (gsyrk_solve ([1 1 1], [1; 2; 3], "Weights", [1; 0.5; 0.5], "Rhs", 7), 10.5, 1e-14)

%!test
%! [z, info, inverse, count, logdet, centre] = gsyrk_solve (source, lists, "Weights", w,
%!   "Response", y, "Divide", "sum", "Also", {"inverse", "count", "logdet", "mean"});
%! assert (size (z), [3 2 20]);
%! assert (info, zeros (1, 20, "int32"));
%! assert (count, 9 * ones (1, 20));
%! for l = 1:20
%!   root = sqrt (w(:,l));
%!   G = x(l) * diag (w(:,l)) * x(l)' / sum (w(:,l));
%!   assert (z(:,:,l), (root .* x(l)') \ (root .* y(:, lists(:,l))'), 1e-11);
%!   assert (inverse(:,:,l) * G, eye (3), 1e-12);
%!   assert (logdet(l), log (det (G)), 1e-12);
%!   assert (centre(:,l), x(l) * w(:,l) / sum (w(:,l)), 1e-15);
%! end

%!test
%! z = gsyrk_solve (source, lists, "Response", y(1,:));
%! assert (z(:,4), x(4)' \ y(1, lists(:,4))', 1e-12);
%! assert (gsyrk_solve (source, lists, "Response", y(1,:)'), z);
%! assert (gsyrk_solve (single (source), lists, "Response", y(1,:)), single (z), 1e-4);

%!test
%! z = gsyrk_solve (source, {[4 2], [], 9}, "Form", "inner", "Ridge", 1, "Rhs", {[1 2], [], 3});
%! pair = source(:, [4 2]);
%! assert (z, [(pair' * pair + eye (2)) \ [1; 2], [0; 0], [3 / (sumsq (source(:,9)) + 1); 0]], 1e-14);

%!test
%! lastwarn ("");
%! [z, info, logdet] = gsyrk_solve (source, {1:3, 1:2}, "Rhs", 1, "Also", "logdet");
%! assert (isnan ([z; logdet]), repmat ([false true], 4, 1));
%! assert (info, int32 ([0 1]));
%! assert (lastwarn (), "");
%!warning <1 lists give NaN> gsyrk_solve (source, {1:3, 1:2}, "Rhs", 1);
%!assert (gsyrk_solve (source, zeros (4, 0), "Response", y), zeros (3, 2, 0))

%!error <needs Rhs or Response> gsyrk_solve (source, lists)
%!error <takes the place of Rhs> gsyrk_solve (source, lists, "Rhs", 0, "Response", y)
%!error <Response is 50x2, but .* qx50> gsyrk_solve (source, lists, "Response", y')
%!error <limit is 4096> gsyrk_solve (1, 1, "Response", ones (4097, 1))
%!error <Response goes with the outer form only> gsyrk_solve (source, lists, "Form", "inner", "Response", y)
%!error <not 'Packed'> gsyrk_solve (source, lists, "Rhs", 1, "Packed", true)
%!error <'mean' twice> gsyrk_solve (source, lists, "Rhs", 1, "Also", {"mean", "mean"})
%!error <Also must be a name> gsyrk_solve (source, lists, "Rhs", 1, "Also", 1)
%!error <output 3 needs Also> [z, info, more] = gsyrk_solve (source, lists, "Rhs", 1);
%!error <limit is 1024> gsyrk_solve (ones (1025, 1), 1, "Rhs", 1)
