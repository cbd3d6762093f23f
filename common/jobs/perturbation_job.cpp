#include "common/jobs/perturbation_job.h"

#include <cmath>
#include <deque>
#include <stdexcept>

#include "common/jobs/chemistry_blobs.h"
#include "common/support/parallel.h"

namespace sigmaq {
namespace {

// A unit's result: for each of its batches the sums, then for each the work, then the candidates as a score
// and two strings. A score of zero marks an empty place.
class UnitLayout {
 public:
  UnitLayout(const PerturbationPass& pass, int orbitals) : pass_(pass), words_(words_for(orbitals)) {}

  std::size_t batches(std::size_t unit) const {
    return (pass_.batches.size() + pass_.units - 1 - unit) / pass_.units;
  }
  std::size_t sums_at(std::size_t batch) const {
    return batch * pass_.weights.size() * sizeof(PerturbationSums);
  }
  std::size_t work_at(std::size_t unit, std::size_t batch) const {
    return sums_at(batches(unit)) + 8 * batch;
  }
  std::size_t candidate_at(std::size_t unit, std::size_t i) const {
    return work_at(unit, batches(unit)) + 8 * (1 + 2 * words_) * i;
  }

  std::vector<std::uint64_t> offsets(UnitRange units) const {
    std::vector<std::uint64_t> offsets{0};
    for (std::uint32_t unit = units.first; unit < units.last; ++unit)
      offsets.push_back(offsets.back() + candidate_at(unit, pass_.candidates_per_unit));
    return offsets;
  }

 private:
  const PerturbationPass& pass_;
  std::size_t words_;
};

PerturbedStates decode_states(ByteView space, ByteView vectors) {
  ByteReader reader(vectors);
  PerturbedStates states{
      decode_space(space), reader.get_array<double>(), {}, reader.get<std::uint8_t>() != 0};
  const ByteView coefficients = reader.view_array<double>();
  states.coefficients.resize(coefficients.size() / sizeof(double));
  if (states.coefficients.empty() ||
      states.coefficients.size() != states.space.size() * states.energies.size() ||
      (states.is_mirrored && states.space.strings[kAlpha] != states.space.strings[kBeta]))
    throw std::runtime_error("the states do not fit their space");
  std::memcpy(states.coefficients.data(), coefficients.data(), coefficients.size());
  return states;
}

Symmetry decode_labels(ByteView bytes, int orbitals) {
  Symmetry symmetry{ByteReader(bytes).get_array<int>()};
  for (const int label : symmetry.labels)
    symmetry.bits = std::max<int>(symmetry.bits, std::bit_width(unsigned(label)));
  if (std::ssize(symmetry.labels) != orbitals || symmetry.bits > kMostLabelBits)
    throw std::runtime_error("the labels do not fit the integrals");
  return symmetry;
}

class PerturbationWorker : public Worker {
 public:
  PerturbationWorker(std::span<const ByteView> blobs, const Resources& resources) : resources_(resources) {
    if (blobs.size() < 2 || blobs.size() % 2 != 0)
      throw std::runtime_error("a perturbation job has pairs of blobs");
    omp_set_num_threads(resources_.threads);
    const Integrals integrals = decode_integrals(blobs[0]);
    orbitals_ = integrals.orbitals;
    tables_ = std::make_unique<PerturbationTables>(integrals, decode_labels(blobs[1], orbitals_));
    for (std::size_t b = 2; b < blobs.size(); b += 2)
      if (sets_.emplace_back(decode_states(blobs[b], blobs[b + 1])).space.orbitals() != orbitals_)
        throw std::runtime_error("the space does not fit the integrals");
  }

  void begin_round(ByteView input) override {
    omp_set_num_threads(resources_.threads);
    ByteReader reader(input);
    const std::uint32_t previous = pass_.set;
    pass_ = {reader.get<std::uint32_t>(),       reader.get<double>(),        reader.get_array<double>(),
             reader.get_array<std::uint32_t>(), reader.get<std::uint32_t>(), reader.get<std::uint64_t>()};
    if (pass_.set != previous) perturbation_.reset();
    if (pass_.set >= sets_.size() || pass_.weights.size() != sets_[pass_.set].energies.size() ||
        pass_.units == 0)
      throw std::runtime_error("the round does not fit the job");
    if (!perturbation_) perturbation_ = std::make_unique<Perturbation>(*tables_, sets_[pass_.set]);
  }

  std::size_t result_size(UnitRange units) const override {
    if (units.first > units.last || units.last > pass_.units)
      throw std::runtime_error("the task lies outside its round");
    return UnitLayout(pass_, orbitals_).offsets(units).back();
  }

  void run(UnitRange units, std::span<std::byte> result) override {
    omp_set_num_threads(resources_.threads);
    const UnitLayout layout(pass_, orbitals_);
    const std::vector<std::uint64_t> offsets = layout.offsets(units);
    std::ranges::fill(result, std::byte{});
    std::deque<BestCandidates> best;
    for (std::uint32_t u = 0; u < units.size(); ++u) best.emplace_back(pass_.candidates_per_unit);
    std::vector<Perturbation::Batch> batches;
    for (std::size_t b = 0; b < layout.batches(units.first); ++b)
      for (std::uint32_t u = 0; u < units.size() && b < layout.batches(units.first + u); ++u)
        batches.push_back(
            {pass_.batches[b * pass_.units + units.first + u],
             {reinterpret_cast<PerturbationSums*>(&result[offsets[u] + layout.sums_at(b)]),
              pass_.weights.size()},
             reinterpret_cast<double*>(&result[offsets[u] + layout.work_at(units.first + u, b)]),
             &best[u]});
    // The rest is for the tables, the states and the candidates.
    perturbation_->run(batches, pass_.threshold, pass_.weights, resources_.memory / 2);
    parallel_for(units.size(), [&](std::size_t u) {
      const std::size_t words = words_for(orbitals_);
      for (std::size_t i = 0; const Candidate& candidate : best[u].take()) {
        Word* const place =
            reinterpret_cast<Word*>(&result[offsets[u] + layout.candidate_at(units.first + u, i++)]);
        place[0] = std::bit_cast<Word>(double(candidate.score));
        perturbation_->write_strings(candidate, {place + 1, words}, {place + 1 + words, words});
      }
    });
  }

 private:
  ReleaseOnExit release_;
  Resources resources_;
  int orbitals_ = 0;
  std::unique_ptr<PerturbationTables> tables_;
  std::vector<PerturbedStates> sets_;
  PerturbationPass pass_;
  std::unique_ptr<Perturbation> perturbation_;
};

// Calls visit(score, alpha, beta) for each candidate of a unit.
template <class Visit>
void for_each_candidate(const UnitLayout& layout, std::uint32_t unit, ByteView result, int orbitals,
                        const Visit& visit) {
  const std::size_t words = words_for(orbitals);
  std::vector<Word> record(1 + 2 * words);
  for (std::size_t at = layout.candidate_at(unit, 0); at < result.size(); at += 8 * record.size()) {
    std::memcpy(record.data(), &result[at], 8 * record.size());
    if (record[0] != 0)
      visit(std::bit_cast<double>(record[0]), String(record).subspan(1, words), String(record).last(words));
  }
}

bool is_plausible(const UnitLayout& layout, UnitRange units, ByteView result, int orbitals,
                  std::array<int, 2> electrons) {
  const auto fits = [&](String string, Spin spin) {
    return electrons_in(string) == electrons[spin] &&
           (orbitals % 64 == 0 || string.back() >> orbitals % 64 == 0);
  };
  const std::vector<std::uint64_t> offsets = layout.offsets(units);
  bool is_sound = true;
  for (std::uint32_t u = 0; u < units.size(); ++u) {
    const ByteView unit = result.subspan(offsets[u], offsets[u + 1] - offsets[u]);
    for (std::size_t at = 0; at < layout.candidate_at(units.first + u, 0); at += 8)
      is_sound &= std::isfinite(ByteReader(unit.subspan(at)).get<double>());
    for_each_candidate(layout, units.first + u, unit, orbitals, [&](double score, String alpha, String beta) {
      is_sound &= score > 0 && fits(alpha, kAlpha) && fits(beta, kBeta);
    });
  }
  return is_sound;
}

}  // namespace

JobDefinition perturbation_job(const Integrals& integrals, const Symmetry& symmetry) {
  ByteWriter labels;
  labels.put_array(symmetry.labels);
  JobDefinition job{std::string(kPerturbationKind), {}};
  job.blobs.push_back(encode(integrals));
  job.blobs.push_back(labels.take());
  return job;
}

void add_states(JobDefinition& job, const PerturbedStates& states) {
  ByteWriter vectors;
  vectors.put_array(states.energies);
  vectors.put<std::uint8_t>(states.is_mirrored);
  vectors.put_array(states.coefficients);
  job.blobs.push_back(encode(states.space));
  job.blobs.push_back(vectors.take());
}

PassResult run_pass(Executor& executor, const PerturbationPass& pass, int orbitals,
                    std::array<int, 2> electrons) {
  const UnitLayout layout(pass, orbitals);
  ByteWriter input;
  input.put(pass.set);
  input.put(pass.threshold);
  input.put_array(pass.weights);
  input.put_array(pass.batches);
  input.put(pass.units);
  input.put(pass.candidates_per_unit);
  const Round round{input.take(), layout.offsets({0, pass.units}), [&](UnitRange units, ByteView result) {
                      return is_plausible(layout, units, result, orbitals, electrons);
                    }};
  LargeVector<std::byte> bytes(round.result_offsets.back());
  executor.run_round(round, bytes);

  const std::size_t states = pass.weights.size();
  PassResult result{std::vector<PerturbationSums>(pass.batches.size() * states),
                    std::vector<double>(pass.batches.size()),
                    {{StringList(orbitals), StringList(orbitals)}, {}}};
  DeterminantList& determinants = result.candidates.determinants;
  for (StringList* strings : {&determinants.alpha, &determinants.beta})
    strings->reserve(pass.units * pass.candidates_per_unit);
  for (std::uint32_t unit = 0; unit < pass.units; ++unit) {
    const std::uint64_t first = round.result_offsets[unit];
    const ByteView own = ByteView(bytes).subspan(first, round.result_offsets[unit + 1] - first);
    for (std::size_t b = 0; b < layout.batches(unit); ++b) {
      std::memcpy(&result.sums[(b * pass.units + unit) * states], &own[layout.sums_at(b)], layout.sums_at(1));
      std::memcpy(&result.work[b * pass.units + unit], &own[layout.work_at(unit, b)], sizeof(double));
    }
    for_each_candidate(layout, unit, own, orbitals, [&](double score, String alpha, String beta) {
      result.candidates.push_back(alpha, beta, score);
    });
  }
  return result;
}

std::unique_ptr<Worker> make_perturbation_worker(std::span<const ByteView> blobs,
                                                 const Resources& resources) {
  return std::make_unique<PerturbationWorker>(blobs, resources);
}

}  // namespace sigmaq
