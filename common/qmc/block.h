#pragma once

#include <array>
#include <cstdint>
#include <tuple>

namespace sigmaq::qmc {

// Weighted sums over walkers and steps: a mean is a sum over `weight`. Blocks of any lengths and from any
// populations may be added. Those that follow each other in one population are correlated.
struct Block {
  std::uint64_t samples = 0;  // walkers times steps
  double weight = 0;          // near `samples` in DMC, and equal to it in VMC
  double energy = 0;
  double energy_squared = 0;
  double kinetic = 0;
  double potential = 0;            // with the pseudopotentials and the repulsion of the nuclei
  std::array<double, 3> dipole{};  // of nuclei and electrons, about the origin, in e·bohr
  double acceptance = 0;           // of one-electron moves

  static auto fields(auto& m) {
    return std::tie(m.samples, m.weight, m.energy, m.energy_squared, m.kinetic, m.potential, m.dipole[0],
                    m.dipole[1], m.dipole[2], m.acceptance);
  }

  void add(const Block& other, double factor = 1) {
    samples += other.samples;
    weight += factor * other.weight;
    energy += factor * other.energy;
    energy_squared += factor * other.energy_squared;
    kinetic += factor * other.kinetic;
    potential += factor * other.potential;
    for (int axis = 0; axis < 3; ++axis) dipole[axis] += factor * other.dipole[axis];
    acceptance += factor * other.acceptance;
  }
};

}  // namespace sigmaq::qmc
