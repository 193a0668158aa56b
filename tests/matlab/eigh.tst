## gsyrk_eigh against Octave's eig.

%!shared source, lists, G
%! rand ("seed", 8);
%! source = rand (4, 50) - 0.5;
%! lists = randi (50, 9, 20);
%! G = @(l) source(:, lists(:,l)) * source(:, lists(:,l))';

%!test
%! [d, V, info] = gsyrk_eigh (source, lists);
%! assert (info, zeros (1, 20, "int32"));
%! assert (gsyrk_eigh (source, lists), d, 1e-14);
%! for l = 1:20
%!   [W, D] = eig (G(l));
%!   [~, largest] = max (abs (W));
%!   assert (d(:,l), diag (D), 1e-14);
%!   assert (V(:,:,l), W .* sign (W(largest + (0:4:12))), 1e-11);
%! end
%! assert (nthargout (2, @gsyrk_eigh, source, lists, "Vectors", "smallest:1"), V(:,1,:), 1e-11);
%! assert (nthargout (2, @gsyrk_eigh, source, lists, "Vectors", "largest:3"), V(:,2:4,:), 1e-11);
%! assert (nthargout (2, @gsyrk_eigh, single (source), lists), single (V), 1e-3);

%!test
%! y = rand (1, 50);
%! [d, V, info, root, z, count] = gsyrk_eigh (source, lists, "Power", -0.5, "Response", y, "Also", "count");
%! assert (size (V), [4 0 20]);
%! assert (root(:,:,3), inv (sqrtm (G(3))), 1e-12);
%! assert (z, gsyrk_solve (source, lists, "Response", y), 1e-12);
%! assert (count, 9 * ones (1, 20));

%!test
%! power = @(lists, A) nthargout (4, @gsyrk_eigh, source, lists, "Power", 2, "Apply", A);
%! A = rand (4, 3, 20);
%! assert (power (lists, A)(:,:,5), G(5) ^ 2 * A(:,:,5), 1e-13);
%! assert (power (lists, squeeze (A(:,2,:)))(:,5), G(5) ^ 2 * A(:,2,5), 1e-13);
%! assert (power (lists(:,5), A(:,:,5)), G(5) ^ 2 * A(:,:,5), 1e-13);
%! assert (power (zeros (9, 0), zeros (4, 0)), zeros (4, 0));

%!test
%! [d, ~, info, inverse] = gsyrk_eigh ([source, NaN(4, 1)], {1:5, 1:2, 51, []}, "Power", -1);
%! assert (info, int32 ([0 2 1 0]));
%! assert (isnan ([d(1,:); inverse(1,1,:)(:)']), logical ([0 0 1 0; 0 1 1 0]));
%!warning <1 are not finite> gsyrk_eigh (NaN, 1);
%!assert (gsyrk_eigh ([3 4], [2; -1], "Form", "inner"), [0; 16])

%!error <Vectors must be> gsyrk_eigh (source, lists, "Vectors", "smallest:0")
%!error <Vectors must be> gsyrk_eigh (source, lists, "Vectors", 2)
%!error <matrices have side 4> gsyrk_eigh (source, lists, "Vectors", "largest:5")
%!error <Apply needs Power> gsyrk_eigh (source, lists, "Apply", ones (4, 20))
%!error <Apply is 20x4, but must be 4x20> gsyrk_eigh (source, lists, "Power", 1, "Apply", ones (20, 4))
%!error <Power must be finite> gsyrk_eigh (source, lists, "Power", NaN)
%!error <'mean', 'count', not 'logdet'> gsyrk_eigh (source, lists, "Also", "logdet")
%!error <output 4 needs Power> [d, V, info, more] = gsyrk_eigh (source, lists);
%!error <limit is 1024> gsyrk_eigh (ones (1025, 1), 1)
