#include "master/solver/logged_densities.h"

#include <cmath>
#include <set>

#include "common/jobs/shard_job.h"
#include "common/sigma/density_share.h"
#include "master/davidson/search_sizes.h"
#include "master/solver/ci_vectors.h"

namespace sigmaq {
namespace {

std::vector<Sector> sectors_of(const LoggedStates& logged) {
  std::set<Sector> sectors;
  for (const LoggedStates::State& state : logged.states) sectors.insert(state.sector);
  return {sectors.begin(), sectors.end()};
}

MemoryNeed memory_for_densities(const Integrals& integrals, const Space& space,
                                const std::vector<Space>& parts, int order, bool has_transitions) {
  const KernelShape shape = shape_of(space);
  double functions = 0, determinants = 0;
  for (const Space& part : parts) {
    functions = std::max(functions, double(part.size()));
    determinants = std::max(determinants, shape.size.determinants[part.sector.label]);
  }
  const double table = sizeof(double) * double(DensityLayout(space, order, {}).size());
  return [=, &integrals](bool /*is_tight*/, int threads) {
    // Beside that of each thread: their sum, the sums so far, and the answer as it is made and sent.
    constexpr int kSharedTables = 5;
    const double sent = sizeof(double) * functions, slab = sizeof(double) * determinants;
    return SeatMemory{.fixed = shard_data_bytes(integrals, shape, 1) +
                               least_kernel_memory(integrals, shape, 1, threads).fixed +
                               slab / DensityShare::kKetBlocks + (threads + kSharedTables) * table,
                      .for_rows = sent + (has_transitions ? 2 : 1) * slab,
                      .vectors = sent,
                      .basis = sent};
  };
}

}  // namespace

bool LoggedDensities::suit(const Problem& problem) {
  return problem.shape.is_product && problem.largest_block() > std::pow(problem.shape.orbitals, 4);
}

// The matrices are linear in the error of the layers, so they get two more than a guess does.
LoggedDensities::LoggedDensities(const LoggedStates& logged, const Problem& problem, int order,
                                 bool has_transitions, const Workplace& workplace)
    : logged_(logged),
      workplace_(workplace),
      order_(order),
      layers_(std::min(kExactLayers, layers_for(problem.states.tolerance) + 2)),
      sectors_(sectors_of(logged)),
      parts_(parts_of(logged.space, sectors_)),
      need_(memory_for_densities(problem.system.integrals, logged.space, parts_, order, has_transitions)),
      crew_(start_shards(problem.system.integrals, logged.space, sectors_, workplace,
                         kInTransit + (order == 2 ? two_body_density_bytes(problem.shape.orbitals) : 0)),
            logged.space, parts_, need_, workplace.monitor),
      checks_(problem.system.integrals, crew_) {}

LoggedDensities::~LoggedDensities() { workplace_.executor.drop_worker(); }

std::vector<DensityTable> LoggedDensities::find_tables(std::size_t bra, std::size_t ket) {
  if (!std::exchange(is_assembled_, true))
    crew_.assemble([&] { return has_room_on_disk(workplace_, need_(true, 1).basis); });
  const Sector left = logged_.states[bra].sector, right = logged_.states[ket].sector;
  const Transition transition{left.label, right.label, left.flip * right.flip, int(bra == ket)};
  std::vector<DensityLayout> layouts;
  std::size_t sums = 0;
  for (int electrons = 1; electrons <= order_; ++electrons)
    sums += 1 + layouts.emplace_back(logged_.space, electrons, transition).size();

  std::vector<DensityTable> tables;
  const auto take = [&](const Crew::Results& results) {
    // What the layers have left out must not show in the norm.
    const double norm = bra == ket ? results.sums.front() : 1;
    for (auto next = results.sums.begin(); DensityLayout & layout : layouts) {
      const double overlap = *next++ / norm;
      Vector values(layout.size());
      for (double& value : values) value = *next++ / norm;
      tables.emplace_back(logged_.space.orbitals(), transition.flip, overlap, std::move(layout),
                          std::move(values));
    }
  };
  VectorHandle vector;
  for (int side = 0; side < 2; ++side) {
    const LoggedStates::State& state = logged_.states[side == 0 ? bra : ket];
    const std::size_t s = std::ranges::lower_bound(sectors_, state.sector, std::less()) - sectors_.begin();
    if (side == 0 || bra != ket)
      vector =
          ResidentSector::recall({{state.vector}, Matrix::Constant(1, 1, state.factor)}, layers_).front();
    ResidentSector(s, parts_[s], crew_, state.vector->log(), checks_).spread(vector, layers_, [&](int layer) {
      const int turn = side * layers_ + layer;
      crew_.add(s, shard::FindDensities{transition, order_, turn, layers_},
                turn + 1 < 2 * layers_ ? Crew::Expected() : Crew::Expected{sums, 0, take});
    });
  }
  return tables;
}

PackedDensities LoggedDensities::packed(std::size_t bra, std::size_t ket) {
  for (int losses = 0; losses < kMostLossesInARow; ++losses) {
    try {
      std::vector<DensityTable> tables = find_tables(bra, ket);
      PackedDensities found{tables.front().one_body_matrices(), {}};
      if (order_ == 1) return found;
      found.tables.push_back(std::move(tables.back()));
      check_sum_rules(found, logged_.space, 1);
      return found;
    } catch (const VectorsLost&) {
      is_assembled_ = false;
    }
  }
  throw std::runtime_error(
      fmt::format("slave groups were lost {} times in one density matrix", kMostLossesInARow));
}

}  // namespace sigmaq
