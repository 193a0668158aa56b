%GSYRK_SOLVE  Linear systems with the Gram matrices of gathered columns.
%   [Z, INFO] = GSYRK_SOLVE(SOURCE, INDICES, 'Response', Y) fits Y by least squares
%   on each list: Z(:,l) = (X*X') \ (X*y), where X = SOURCE(:, INDICES(:,l)) and y
%   holds the same elements of Y. SOURCE is M-by-K, INDICES n-by-L and Z M-by-L.
%
%   In general it solves G(:,:,l) * Z(:,l) = b by Cholesky's method, with G as from
%   GSYRK_GRAM, for sides up to 1024. INFO is int32, 1-by-L. Where G is not positive
%   definite beyond rounding, or not finite, INFO is not 0 and the results are NaN.
%   An empty list gives 0.
%
%   It takes the options of GSYRK_GRAM except 'Packed', and needs one of the first two:
%     'Response'  a vector of K, with b = X*diag(w)*y / d; or q-by-K, which makes Z
%                 M-by-q-by-L; not with the inner form
%     'Rhs'       r, one number or shaped like INDICES; b = X * r, or r in the inner
%                 form. Weights and Divide do not apply to it: three vectors [1] with
%                 weights 1, 0.5 and 0.5 give 10.5 for Rhs 7, and 7 for a Response of 7
%     'Also'      a name or a cell array of names, each of which adds an output after
%                 INFO: 'mean', 'count', 'logdet' (of G; 1-by-L) or 'inverse' (of G)
%
%   Example: a plane through each point's neighbours, with C = inv(X*X')
%     [z, info, C] = gsyrk_solve([ones(1, K); xy], neighbours, ...
%                                'Response', height, 'Also', 'inverse');
%
%   See also GSYRK_GRAM, GSYRK_EIGH.
function varargout = gsyrk_solve(varargin)
  error('gsyrk:notBuilt', 'This is only the help text. Put the built folder on the path.');
end
