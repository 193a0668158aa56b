%GSYRK_GRAM  Gram matrices of gathered columns.
%   G = GSYRK_GRAM(SOURCE, INDICES) gives G(:,:,l) = X * X', where
%   X = SOURCE(:, INDICES(:,l)). SOURCE is M-by-K, INDICES n-by-L and G M-by-M-by-L.
%   Lists of different lengths are a cell array of L vectors, or padded with -1.
%
%   G is single for a single SOURCE, or integers of up to 16 bits, and else double.
%
%   [G, B, ...] = GSYRK_GRAM(SOURCE, INDICES, Name, Value, ...) takes these options,
%   with which G(:,:,l) = X*diag(w)*X' / d + Base + ridge*eye(M), X being centred:
%     'Form'        'outer', or 'inner' for X' * X, which is n-by-n and has a zero
%                   row and column for padding; it takes no Weights, Base or Rhs
%     'Weights'     w, shaped like INDICES, of any sign
%     'Center'      'mean' for each list's weighted mean, or an M-by-L matrix
%     'Divide'      d: 'none', 'n' or 'n-1', from the list's own count of entries,
%                   or 'sum' or 'sum-1', from the sum of its weights
%     'Base'        a symmetric M-by-M matrix
%     'Ridge'       one number, or L of them
%     'RidgeTrace'  adds this times the trace to the ridge
%     'Rhs'         r, one number or shaped like INDICES; then B(:,l) = X * r,
%                   to which Weights and Divide do not apply
%     'Also'        'mean' (weighted; M-by-L), 'count' (1-by-L), or a cell array of both;
%                   each adds an output, after B if there is one
%     'Packed'      true for one column a list: the values G(triu(true(M))) of its page
%     'Pad'         the index that means "no entry", such as 0 or NaN; by default -1
%     'OutputType'  'single' or 'double'; sums are in double if SOURCE or the output is
%     'Threads'     by default one for each core
%
%   Example: the covariance of each point's 16 neighbours
%     G = gsyrk_gram(points', knnsearch(points, points, 'K', 16)', ...
%                    'Center', 'mean', 'Divide', 'n-1');
%
%   See also GSYRK_SOLVE, GSYRK_EIGH, GSYRK_GEMM.
function varargout = gsyrk_gram(varargin)
  error('gsyrk:notBuilt', 'This is only the help text. Put the built folder on the path.');
end
