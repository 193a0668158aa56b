%GSYRK_GEMM  Matrix products, page by page.
%   C = GSYRK_GEMM(A, B) gives C(:,:,l) = A(:,:,l) * B(:,:,l) for every page l.
%   Beyond the first two dimensions a size of 1 expands, as in PAGEMTIMES, so a
%   plain matrix serves every page.
%
%   C is single if single holds both A and B, and else double. If both are int32,
%   smaller integers or logical, C is int64: exact, and wrapping round.
%
%   C = GSYRK_GEMM(A, B, Name, Value, ...) takes these options:
%     'TransposeA', 'TransposeB'   true to transpose each page first
%     'Alpha', 'Beta', 'C'         gives Alpha*A*B + Beta*C; C is one page, or has
%                                  the result's size, and is not read if Beta is 0
%     'AIndices', 'BIndices'       multiplies A(:,:,AIndices), without that copy
%     'OutputType'                 'single' or 'double'; sums are in double if
%                                  the operands or the output are
%     'Threads'                    by default one for each core
%
%   Example:
%     c = gsyrk_gemm(rand(5, 4, 100), rand(4, 5, 100));   % 5x5x100
%
%   See also GSYRK_GRAM.
function varargout = gsyrk_gemm(varargin)
  error('gsyrk:notBuilt', 'This is only the help text. Put the built folder on the path.');
end
