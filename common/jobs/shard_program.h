#pragma once

#include <variant>

#include "common/chemistry/low_functions.h"
#include "common/jobs/job.h"
#include "common/sigma/density_table.h"
#include "common/simd/rounding.h"

// What the master has the shards of a solve do. Every rank runs each instruction on its own rows. Matrices
// are stored by columns. An instruction's *sums* are added up over the ranks, and its *lists* are passed on.
namespace sigmaq::shard {

using VectorId = std::uint64_t;
using VectorIds = std::vector<VectorId>;
using Functions = std::vector<std::uint64_t>;  // of the whole sector, rising

// Forgets all vectors, and divides the rows anew.
struct Hold {
  std::vector<Seat> seats;
  std::vector<Functions> boundaries;  // by sector: where each seat begins, and where the last ends
  double vector_bytes = 0;            // what a kernel must leave free, were all rows on one seat
  int widest = 1;
  bool spills = false;  // the master's own shard keeps its vectors on disk

  static auto fields(auto& m) { return std::tie(m.seats, m.boundaries, m.vector_bytes, m.widest, m.spills); }
};

struct Drop {
  VectorIds vectors;

  static auto fields(auto& m) { return std::tie(m.vectors); }
};

// Two lists: see rank_functions.
struct Rank {
  std::uint64_t count;
};

struct MakeDiagonal {
  VectorId result;
  double lowest;
};

// A vector whose numbers are still to be written.
struct Allocate {
  VectorId result;
};

struct Write {
  VectorId vector = 0;
  std::uint64_t first = 0;
  std::vector<std::vector<RoundedRun>> layers;

  static auto fields(auto& m) { return std::tie(m.vector, m.first, m.layers); }
};

// These seven are the functions of VectorAlgebra. What those return is their sums.
struct Scatter {
  VectorIds results;
  Functions rows;
  std::vector<double> values;

  static auto fields(auto& m) { return std::tie(m.results, m.rows, m.values); }
};

struct Gather {
  VectorIds vectors;
  Functions rows;

  static auto fields(auto& m) { return std::tie(m.vectors, m.rows); }
};

struct Noise {
  VectorId result = 0, diagonal = 0;
  std::uint64_t seed = 0;
  double shift = 0;
  Functions skipped;

  static auto fields(auto& m) { return std::tie(m.result, m.diagonal, m.seed, m.shift, m.skipped); }
};

struct InnerProducts {
  VectorIds left, right;

  static auto fields(auto& m) { return std::tie(m.left, m.right); }
};

struct Combine {
  VectorIds results, columns;
  VectorIds spent;  // are dropped first, so that the results can have their room
  std::vector<double> factors;
  int layers = 0;

  static auto fields(auto& m) { return std::tie(m.results, m.columns, m.spent, m.factors, m.layers); }
};

// Its sums are the squared norms of the residuals, and then the products.
struct Precondition {
  VectorIds results, columns;
  std::vector<double> factors, shifts;
  VectorId diagonal = 0;
  Functions rows;
  std::vector<double> on_rows;
  std::uint64_t compared = 0;

  static auto fields(auto& m) {
    return std::tie(m.results, m.columns, m.factors, m.shifts, m.diagonal, m.rows, m.on_rows, m.compared);
  }
};

struct FindEmptyRow {
  VectorIds vectors;

  static auto fields(auto& m) { return std::tie(m.vectors); }
};

// Yields one layer of a vector as pieces. In the next step, every rank has all of it in that slot.
struct Publish {
  VectorId vector;
  std::uint32_t layer;
  std::uint32_t slot;
};

// H × the first slots.
struct Multiply {
  VectorIds results;

  static auto fields(auto& m) { return std::tie(m.results); }
};

// Adds the first slot, as a layer of a state. After the last, its sums are ‖S₊x‖² and any one-particle
// matrices of the two spins, and its list has the leading coefficients, over the unfolded sector.
struct Analyse {
  int layer = 0, layers = 0;
  bool finds_spin = false, finds_occupations = false;

  static auto fields(auto& m) { return std::tie(m.layer, m.layers, m.finds_spin, m.finds_occupations); }
};

// Adds the first slot, as a layer of a bra in the first `layers` turns, and then of a ket. After the last,
// its sums are the overlap and the values of each table: see DensityShare.
struct FindDensities {
  Transition transition;
  int order, turn, layers;
};

using Operation =
    std::variant<Hold, Drop, Rank, MakeDiagonal, Allocate, Write, Scatter, Gather, Noise, InnerProducts,
                 Combine, Precondition, FindEmptyRow, Publish, Multiply, Analyse, FindDensities>;

struct Instruction {
  std::uint64_t sector = 0;
  Operation operation;

  static auto fields(auto& m) { return std::tie(m.sector, m.operation); }
};

struct Program {
  std::uint64_t division = 0;  // counts the Holds, so that a rank which has missed one can tell
  std::uint64_t step = 0;
  std::uint64_t piece_bytes = 0;
  std::vector<Instruction> instructions;

  static auto fields(auto& m) { return std::tie(m.division, m.step, m.piece_bytes, m.instructions); }
};

// One rank's part of StepAnswer::notes.
struct Notes {
  double seconds = 0;  // of the whole step
  double product_seconds = 0;
  double table_seconds = 0, group_seconds = 0;  // on the index, in this step
  std::uint64_t index_bytes = 0;
  double index_kept = 1;
  std::vector<std::vector<KeyedFunction>> lists;

  static auto fields(auto& m) {
    return std::tie(m.seconds, m.product_seconds, m.table_seconds, m.group_seconds, m.index_bytes,
                    m.index_kept, m.lists);
  }
};

// A piece is some fragments, each a head and then its runs. No two pieces of a job are equal.
struct FragmentHead {
  std::uint64_t step;
  std::uint32_t sector;
  std::uint32_t slot;
  std::uint64_t first;
  std::uint64_t runs;
};

// Calls visit(head, runs) for each.
template <class Visit>
void for_each_fragment(ByteView piece, const Visit& visit) {
  while (!piece.empty()) {
    const auto head = ByteReader(piece).get<FragmentHead>();
    piece = piece.subspan(sizeof head);
    if (head.runs > piece.size() / sizeof(RoundedRun) || head.first % kRoundedRun != 0)
      throw std::runtime_error("a piece of a trial vector is malformed");
    visit(head, std::span(reinterpret_cast<const RoundedRun*>(piece.data()), head.runs));
    piece = piece.subspan(head.runs * sizeof(RoundedRun));
  }
}

}  // namespace sigmaq::shard
