#pragma once

#include <optional>

#include "common/chemistry/wave_function.h"
#include "common/jobs/executor.h"
#include "master/davidson/vector_space.h"
#include "master/density/natural_orbitals.h"
#include "master/solver/memory_plan.h"

namespace sigmaq {

// Of the products of one number of vectors.
struct ProductTimes {
  std::size_t count = 0;
  double seconds = 0;
  double fastest = 0;
};

struct ProductStatistics {
  std::array<ProductTimes, kWidestBlock> times{};  // by the number of vectors, less one
  IndexStatistics index{};                         // of this process

  void add(const ProductStatistics& later);
  double seconds() const;
};

// The long vectors of one Hamiltonian in all sectors of a problem, and all that is ever done with a whole
// one. The solver holds only handles, so another implementation may keep them on other nodes or on a device.
class CiVectors {
 public:
  virtual ~CiVectors() = default;

  virtual VectorSpace& of(std::size_t sector) = 0;

  // By sector: the parts of the guess's states that lie there, where they are not negligible.
  virtual std::vector<Block> project(const WaveFunction& guess) = 0;

  // Readies the products, which may use all memory but so many bytes.
  virtual void begin_products(double reserved, Summation summation) = 0;
  // Frees what only they need. Where `keeps_index`, the statistics hold on to a list's index.
  virtual ProductStatistics end_products(bool keeps_index) = 0;

  // Throws unless some random rows of `image` are those of H × `vector`.
  virtual void check_image(std::size_t sector, const VectorHandle& vector, const VectorHandle& image) = 0;

  struct Analysis {
    WaveFunction leading;            // the determinants with the largest coefficients
    double raised_norm = 0;          // ‖S₊x‖², for restricted orbitals
    NaturalOccupations occupations;  // if they were asked for
  };
  virtual Analysis analyse(std::size_t sector, const VectorHandle& vector, bool finds_occupations) = 0;

  struct State {
    std::size_t sector;
    VectorHandle vector;
    double energy;
    double sign;
  };
  // Over the determinants with those labels of `space`, whose M_s may be another.
  virtual WaveFunction wave_function(std::vector<State> states, const Space& space,
                                     const std::vector<int>& labels) = 0;
};

// Keeps the vectors in this process, and has the workplace's executor share the products if it has slaves.
// `integrals` are the problem's, or those with a spin penalty. The arguments must outlive it.
std::unique_ptr<CiVectors> make_local_vectors(const Problem& problem, const Integrals& integrals,
                                              const Space& space, const std::vector<Sector>& sectors,
                                              const MemoryPlan& memory, const Workplace& workplace);

}  // namespace sigmaq
