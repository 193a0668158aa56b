%GSYRK_EIGH  Eigenvalues, eigenvectors and powers of Gram matrices of gathered columns.
%   [D, V, INFO] = GSYRK_EIGH(SOURCE, INDICES) decomposes each page of
%   G = GSYRK_GRAM(SOURCE, INDICES), of side s up to 1024, without storing G.
%   D is s-by-L, ascending in each column, and V is s-by-s-by-L, so that
%   G(:,:,l) * V(:,:,l) = V(:,:,l) * diag(D(:,l)). Each vector's component of the
%   largest magnitude is positive. With one output, no vectors are computed.
%
%   INFO is int32, 1-by-L. It is 1 where G is not finite or the iteration failed, and
%   all results are NaN there. Otherwise it is 0, plus 2 where only the power is NaN,
%   plus 4 where only the solution is.
%
%   It takes the options of GSYRK_GRAM except 'Packed', and these. The last three
%   rows each add outputs after INFO, in this order:
%     'Vectors'   'all', 'none', 'smallest:R' or 'largest:R'; V is then s-by-R-by-L.
%                 By default 'all', or 'none' with Power
%     'Apply'     with Power: A, s-by-L or s-by-q-by-L. The power becomes G^p * A
%     'Power'     p; gives G^p. A negative p needs G to be positive definite beyond
%                 rounding, and another fraction needs no eigenvalue to be negative
%     'Rhs' or 'Response'   gives the solution, as GSYRK_SOLVE does
%     'Also'      'mean', 'count', or a cell array of both
%
%   Example: the normal at each point, from its 16 neighbours
%     [d, normals] = gsyrk_eigh(points', knnsearch(points, points, 'K', 16)', ...
%                               'Center', 'mean', 'Vectors', 'smallest:1');
%
%   See also GSYRK_GRAM, GSYRK_SOLVE.
function varargout = gsyrk_eigh(varargin)
  error('gsyrk:notBuilt', 'This is only the help text. Put the built folder on the path.');
end
