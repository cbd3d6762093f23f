#pragma once

#include <optional>

#include "common/chemistry/states_in_parts.h"
#include "common/jobs/executor.h"
#include "common/sigma/product_statistics.h"
#include "master/davidson/search_state.h"
#include "master/density/natural_orbitals.h"
#include "master/resident/vector_log.h"
#include "master/solver/memory_plan.h"

namespace sigmaq {

// A search that has only the Ritz vectors of its roots, as recipes, in place of all its long vectors.
struct LoggedSearch {
  SearchState state{};
  std::vector<Recipes> roots{};  // by sector
};

// The long vectors of one Hamiltonian in all sectors of a problem, and all that is ever done with a whole
// one. The solver holds only handles, so they may lie in this process, on its device or on slaves.
//
// Vectors on slaves can be lost at any moment, which is a VectorsLost. The solver then drops all its handles,
// and goes on with `begin_products` and `recall`.
class CiVectors {
 public:
  virtual ~CiVectors() = default;

  virtual VectorSpace& of(std::size_t sector) = 0;

  // By sector: the parts of the guess's states that lie there, where they are not negligible.
  virtual std::vector<Block> project(const WaveFunction& guess) = 0;
  virtual std::vector<Block> project_parts(const StatesInParts& /*guess*/) {
    throw std::logic_error("only vectors on slaves take a guess in parts");
  }

  // Readies the products. Returns whether memory is so short that the basis must be too.
  virtual bool begin_products() = 0;
  // Frees what only they need. Where `keeps_index`, the statistics hold on to a list's index.
  virtual ProductStatistics end_products(bool keeps_index) = 0;

  // Any call on them may then throw device::Failure, after which only other vectors can go on.
  virtual bool is_on_a_device() const { return false; }

  // Makes this state the one to go on from after a loss. Null for vectors that cannot be lost.
  virtual const LoggedSearch* remember(const SearchState& /*state*/) { return nullptr; }
  struct Recalled {
    SearchState state{};
    std::vector<Block> guesses{};
  };
  // The state that was last remembered. Before any, or if that is `distrusted`, the guesses alone.
  virtual Recalled recall(bool /*distrusted*/) { return {}; }
  // Between steps. It gives the vectors up as lost if they would be better placed anew.
  virtual void consider_moving(const SearchState& /*state*/) {}

  // Throws WrongProducts unless `image` is H × `vector`, as far as a sample shows.
  virtual void check_image(std::size_t /*sector*/, const VectorHandle& /*vector*/,
                           const VectorHandle& /*image*/) {}

  struct Analysis {
    WaveFunction leading;            // the determinants with the largest coefficients
    double raised_norm = 0;          // ‖S₊x‖², for restricted orbitals
    NaturalOccupations occupations;  // if they were asked for
  };
  // It may be that of a rounded vector, which is as near as a residual of `precision` needs.
  virtual Analysis analyse(std::size_t sector, const VectorHandle& vector, double precision,
                           bool finds_occupations) = 0;

  // Its coefficients, over the unfolded sector.
  virtual Vector over_determinants(std::size_t sector, const VectorHandle& vector) = 0;
  // One entry with all of it, in doubles. Null for vectors that have no log.
  virtual std::shared_ptr<const LogEntry> in_log(const VectorHandle& /*vector*/) { return nullptr; }
};

// What all kinds are made from. All of it must outlive them.
struct VectorSetting {
  const Problem& problem;
  const Integrals& integrals;  // the problem's, or those with a spin penalty
  const Space& space;
  const std::vector<Sector>& sectors;
  const MemoryPlan& memory;
  const Workplace& workplace;
  Summation summation;
};

std::unique_ptr<CiVectors> make_local_vectors(const VectorSetting& setting);

// Null if the workplace has no device for them.
std::unique_ptr<CiVectors> make_device_vectors(const VectorSetting& setting);

// On the slaves of the workplace's executor, and in this process if that computes too.
std::unique_ptr<CiVectors> make_resident_vectors(const VectorSetting& setting);

std::vector<Space> parts_of(const Space& space, const std::vector<Sector>& sectors);

// Starts their job. If this process is to hold rows too, its worker leaves so many bytes `for_master`.
Holders& start_shards(const Integrals& integrals, const Space& space, const std::vector<Sector>& sectors,
                      const Workplace& workplace, double for_master);

}  // namespace sigmaq
