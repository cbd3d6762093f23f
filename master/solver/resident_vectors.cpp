#include <deque>

#include "common/chemistry/folding.h"
#include "common/jobs/shard_job.h"
#include "master/davidson/search_sizes.h"
#include "master/davidson/search_space.h"
#include "master/resident/resident_sector.h"
#include "master/resident/scattered_sums.h"
#include "master/solver/ci_vectors.h"
#include "master/solver/sector_model.h"
#include "master/solver/state_vectors.h"

namespace sigmaq {
namespace {

class ResidentVectors : public CiVectors {
 public:
  explicit ResidentVectors(const VectorSetting& setting)
      : setting_(setting),
        layers_(layers_for(setting.problem.states.tolerance)),
        parts_(parts_of(setting.space, setting.sectors)),
        log_(std::make_shared<VectorLog>(folder_for_log(setting.problem, setting.workplace))),
        crew_(start_shards(setting.integrals, setting.space, setting.sectors, setting.workplace,
                           setting.memory.for_search),
              setting.space, parts_, memory_of_seats(setting.problem, setting.integrals),
              setting.workplace.monitor),
        checks_(setting.integrals, crew_),
        guesses_(parts_.size()) {
    for (std::size_t s = 0; s < parts_.size(); ++s)
      sectors_.emplace_back(s, parts_[s], crew_, *log_, checks_);
  }

  ~ResidentVectors() override { setting_.workplace.executor.drop_worker(); }

  VectorSpace& of(std::size_t sector) override { return sectors_[sector]; }

  std::vector<Block> project(const WaveFunction& guess) override {
    const Guess located(guess, setting_.space);
    // Each window takes a pass over the guess, so it is as long as that.
    const std::size_t window = (guess.determinants.size() / kRowsInTransit + 1) * kRowsInTransit;
    for (std::size_t s = 0; s < parts_.size(); ++s)
      for (std::size_t state = 0; located.reaches(parts_[s]) && state < guess.states.size(); ++state) {
        Vector x;
        keep_guess(s, squared_norm_of(guess.states[state]), [&](std::size_t first, std::span<double> values) {
          if (first % window == 0)
            x = located.part_of(state, parts_[s],
                                Interval{first, first + window}.within({0, parts_[s].size()}));
          std::copy_n(&x[first % window], values.size(), values.begin());
        });
      }
    return recall_guesses();
  }

  std::vector<Block> project_parts(const StatesInParts& guess) override {
    std::vector<std::size_t> starts{0};
    for (const Space& part : parts_) starts.push_back(starts.back() + part.size());
    for (std::size_t state = 0; state < guess.energies.size(); ++state) {
      ScatteredSums sums(starts.back(), scratch_path(setting_.workplace));
      std::vector<bool> is_reached(parts_.size());
      double squared_norm = 0;
      guess.read({state, state + 1}, [&](const WaveFunction& some) {
        squared_norm += squared_norm_of(some.states.front());
        const Guess located(some, setting_.space);
        for (std::size_t s = 0; s < parts_.size(); ++s)
          located.for_each_term(0, parts_[s], [&](std::size_t function, double value) {
            sums.add(starts[s] + function, value);
            is_reached[s] = true;
          });
      });
      for (std::size_t s = 0; s < parts_.size(); ++s)
        if (is_reached[s])
          keep_guess(s, squared_norm, [&](std::size_t first, std::span<double> values) {
            sums.read(starts[s] + first, values);
          });
    }
    return recall_guesses();
  }

  bool begin_products() override {
    crew_.assemble([&] {
      return has_room_on_disk(setting_.workplace,
                              memory_of_seats(setting_.problem, setting_.integrals)(true, 1).basis);
    });
    if (crew_.division().spills)
      setting_.workplace.monitor.note(
          {"the master keeps its rows of the basis in {}, until slaves have room for them",
           scratch_path(setting_.workplace).string()});
    if (!has_models_) find_models();
    return crew_.division().is_tight;
  }

  ProductStatistics end_products(bool /*keeps_index*/) override {
    setting_.workplace.executor.drop_worker();
    return crew_.statistics();
  }

  const LoggedSearch* remember(const SearchState& state) override {
    logged_ = {state, {}};
    for (SectorState& sector : logged_.state.sectors) {
      Recipes& roots = logged_.roots.emplace_back(ResidentSector::recipes_of(sector.subspace.basis));
      if (!sector.subspace.images.empty())
        roots = roots.times(ritz_pairs_of(sector.subspace).vectors.leftCols(std::ssize(sector.values)));
      sector.subspace = {.is_set_aside = sector.subspace.is_set_aside};
      if (!sector.probe.vectors.empty()) sector.probe = {};
    }
    return &logged_;
  }

  Recalled recall(bool distrusted) override {
    if (distrusted) {
      logged_ = {};
      checks_.be_thorough();
    }
    Recalled recalled{logged_.state, recall_guesses()};
    for (std::size_t s = 0; s < logged_.roots.size(); ++s)
      recalled.state.sectors[s].subspace.basis = ResidentSector::recall(logged_.roots[s], layers_);
    return recalled;
  }

  void consider_moving(const SearchState& state) override {
    Progress progress{state.iterations};
    for (std::size_t s = 0; s < parts_.size(); ++s) {
      const SectorState& sector = state.sectors[s];
      progress.functions_of_roots += double(parts_[s].size()) * double(sector.values.size());
      if (!sector.probe.vectors.empty()) progress.unlogged_products += sector.probe.steps;
    }
    if (crew_.should_regroup(progress)) crew_.disband("the groups or their speeds have changed");
  }

  void check_image(std::size_t sector, const VectorHandle& vector, const VectorHandle& image) override {
    sectors_[sector].check_image(vector, image);
  }

  Analysis analyse(std::size_t sector, const VectorHandle& vector, double precision,
                   bool finds_occupations) override {
    const Space& space = setting_.space;
    const bool is_restricted = setting_.problem.system.integrals.is_restricted();
    const std::size_t elements = finds_occupations ? std::size_t(space.orbitals()) * space.orbitals() : 0;
    Analysis analysis;
    const auto take = [&](const Crew::Results& results) {
      analysis.leading = as_wave_function(unfolded(sector), leading_of(results));
      analysis.raised_norm = results.sums.front();
      if (!finds_occupations) return;
      const auto alpha = results.sums.begin() + 1, beta = alpha + std::ptrdiff_t(elements);
      const DensityMatrices matrices{
          space.orbitals(), 1, {std::vector(alpha, beta), std::vector(beta, results.sums.end())}, {}};
      analysis.occupations = natural_occupations(matrices, space.symmetry.labels, is_restricted);
    };
    const int layers = layers_for(precision);
    sectors_[sector].spread(vector, layers, [&](int layer) {
      crew_.add(sector, shard::Analyse{layer, layers, is_restricted, finds_occupations},
                layer + 1 < layers ? Crew::Expected() : Crew::Expected{1 + 2 * elements, 1, take});
    });
    return analysis;
  }

  Vector over_determinants(std::size_t sector, const VectorHandle& vector) override {
    Vector x(parts_[sector].size());
    ResidentSector::recipes_of({vector}).read(0, x);
    return parts_[sector].sector.flip == 0 ? x : unfold(parts_[sector], unfolded(sector), x);
  }

  std::shared_ptr<const LogEntry> in_log(const VectorHandle& vector) override {
    const Recipes recipe = ResidentSector::recipes_of({vector});
    return write_to_log(*log_, recipe.entries.front()->size(),
                        [&](std::size_t first, std::span<double> values) { recipe.read(first, values); })
        .entries.front();
  }

 private:
  Space unfolded(std::size_t sector) const {
    return setting_.space.sector_of({parts_[sector].sector.label, 0});
  }

  // Logs the part of a state that lies in a sector, unless that is negligible.
  void keep_guess(std::size_t sector, double squared_norm,
                  const std::function<void(std::size_t, std::span<double>)>& read) {
    double squares = 0;
    const Recipes part =
        write_to_log(*log_, parts_[sector].size(), [&](std::size_t first, std::span<double> values) {
          read(first, values);
          squares += dot(values, values);
        });
    if (!is_negligible(squares, squared_norm))
      guesses_[sector] = Recipes::side_by_side({&guesses_[sector], &part});
  }

  // Those of a reproducible solve must be rounded just as they would be in one process.
  std::vector<Block> recall_guesses() const {
    std::vector<Block> blocks;
    blocks.reserve(guesses_.size());
    for (const Recipes& recipes : guesses_)
      blocks.push_back(ResidentSector::recall(
          recipes, setting_.summation == Summation::kReproducible ? kExactLayers : layers_));
    return blocks;
  }

  void find_models() {
    std::vector<Rankings> rankings(parts_.size());
    const auto size_of = [&](std::size_t s) {
      return model_size(double(parts_[s].size()), setting_.problem.states.roots);
    };
    for (std::size_t s = 0; s < parts_.size(); ++s)
      crew_.add(s, shard::Rank{size_of(s)}, {.lists = 2, .take = [&, s](const Crew::Results& results) {
                                               for (const auto& lists : results.lists)
                                                 merge(rankings[s], {lists[0], lists[1]}, size_of(s));
                                             }});
    crew_.run();
    parallel_for(parts_.size(), [&](std::size_t s) {
      sectors_[s].set_model(model_of(setting_.integrals, parts_[s], rankings[s], size_of(s)),
                            rankings[s][0].at(0).key);
    });
    has_models_ = true;
  }

  static std::vector<KeyedFunction> leading_of(const Crew::Results& results) {
    std::vector<KeyedFunction> offered;
    for (const auto& lists : results.lists) offered.insert(offered.end(), lists[0].begin(), lists[0].end());
    std::ranges::sort(offered, {}, &KeyedFunction::function);
    std::vector<double> coefficients(offered.size());
    std::ranges::transform(offered, coefficients.begin(), &KeyedFunction::key);
    std::vector<KeyedFunction> leading;
    for (const std::size_t place : leading_places(coefficients)) leading.push_back(offered[place]);
    return leading;
  }

  const VectorSetting setting_;
  int layers_;  // of a state that is recalled
  std::vector<Space> parts_;
  std::shared_ptr<VectorLog> log_;
  Crew crew_;
  SpotChecks checks_;
  std::deque<ResidentSector> sectors_;
  bool has_models_ = false;
  std::vector<Recipes> guesses_;  // by sector
  LoggedSearch logged_;
};

}  // namespace

std::vector<Space> parts_of(const Space& space, const std::vector<Sector>& sectors) {
  std::vector<Space> parts(sectors.size());
  std::ranges::transform(sectors, parts.begin(), [&](Sector sector) { return space.sector_of(sector); });
  return parts;
}

Holders& start_shards(const Integrals& integrals, const Space& space, const std::vector<Sector>& sectors,
                      const Workplace& workplace, double for_master) {
  JobDefinition job = shard_job(integrals, space, sectors);
  const double own = std::max(0.0, workplace.memory_left() - for_master);
  workplace.executor.start_job(
      std::move(job), {workplace.resources.threads, std::size_t(own)},
      [&](std::string_view, std::span<const ByteView> blobs, const Resources& resources) {
        return make_shard_worker(blobs, resources, scratch_path(workplace), workplace.device);
      });
  return workplace.executor.holders();
}

std::unique_ptr<CiVectors> make_resident_vectors(const VectorSetting& setting) {
  return std::make_unique<ResidentVectors>(setting);
}

}  // namespace sigmaq
