// The warps that share one square of a matrix, and what each of them does.
//
// Each warp gathers at most one block of every stage, and multiplies at most one pair of them:
//
//     on the diagonal      blocks 0, 1           below it      rows 0, 1; columns 2, 3
//       warp 0  .            (0,0)                 warp 0  1     (0,2) (0,3)
//            2  1            (1,0) (1,1)                2  3     (1,2) (1,3)
#pragma once

#include "block.cuh"
#include "product.cuh"

#ifndef TPS2
#define TPS2 5
#define TPS4 4
#define TPS8 3
#endif
namespace gs {

struct Team {
  uint32_t number; // within the launch
  uint32_t owner;  // the batch, or the slot of a part, that the square belongs to
  int member;
  bool alone;
  char *memory;

  int gathered_line;           // where in the side this warp's block starts
  int row, column;             // where its tile starts
  int row_block, column_block; // the blocks that it multiplies
  bool gathers, multiplies;

  DEVICE explicit Team(const gs_tiles_args &args) {
    extern __shared__ uint4 shared[];
    alone = args.team_warps == 1;
    int w = warp();
    number = alone ? blockIdx.x * GS_CTA_WARPS + w : blockIdx.x;
    member = alone ? 0 : w;
    memory = reinterpret_cast<char *>(shared) + (alone ? w * args.team_bytes : 0);

    int2 square = {0, 0};
    owner = number;
    if (args.squares > 1) {
      owner = number / args.squares;
      square = triangle_place(number - owner * args.squares);
    }
    bool diagonal = square.x == square.y;
    row_block = diagonal ? member > 0 : member / 2;
    column_block = diagonal ? member % 2 : 2 + member % 2;
    row = (2 * square.x + row_block) * GS_TILE;
    column = (2 * square.y + member % 2) * GS_TILE;
    gathered_line = (2 * (member < 2 ? square.x : square.y) + member % 2) * GS_TILE;

    int side = number < args.teams ? gs_side(&args.call.p) : 0;
    gathers = gathered_line < side && !(diagonal && member >= 2);
    multiplies = row < side && !(diagonal && member == 3);
  }

  DEVICE void sync() const {
    if (alone)
      __syncwarp();
    else
      __syncthreads();
  }

  DEVICE void *own_tile(const gs_tiles_args &args) const {
    return memory + member * args.tile_bytes;
  }

  template <class Gathered>
  DEVICE Gathered block(const gs_tiles_args &args, int stage, int which) const {
    return {memory + args.blocks_at + (stage * args.team_blocks + which) * Gathered::BYTES};
  }

  // Adds the product of a stage's blocks to the warp's tile.
  template <class Operand, bool Inner, class Real>
  DEVICE void multiply(const gs_tiles_args &args, RunningTile<Real> &sum, uint32_t chunk, int terms,
                       Real weight) const {
    using Step = Product<Operand, Inner>;
    using Gathered = typename Step::Gathered;
    if (!multiplies) return;
    if (chunk > 0 && chunk % (gs_terms_per_fold(sizeof(Operand)) / Step::TERMS) == 0) sum.fold();
    int stage = chunk % GS_STAGES;
    Step product{block<Gathered>(args, stage, row_block),
                 block<Gathered>(args, stage, column_block), terms, args.call.p.weights != nullptr,
                 weight};
    if (row == column)
      product.template add_to<true>(sum.tile);
    else
      product.template add_to<false>(sum.tile);
  }
};

// The most thread blocks on a multiprocessor that leave each thread enough registers.
template <class Operand>
constexpr int TILES_PER_SM = sizeof(Operand) == 2   ? TPS2
                             : sizeof(Operand) == 4 ? TPS4
                                                    : TPS8;

} // namespace gs
