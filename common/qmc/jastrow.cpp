#include "common/qmc/jastrow.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace sigmaq::qmc {
namespace {

using Centre = JastrowForm::Centre;

template <class Next>
Centre fill_centre(const Nucleus& nucleus, JastrowTerms terms, Next& next) {
  Centre centre;
  // A bare nucleus has a core, which the narrowest bumps must resolve.
  centre.scale = nucleus.is_bare() ? 0.2 * std::sqrt(nucleus.charge) : 0.2;
  for (double& value : centre.one_body) value = next();
  if (terms != JastrowTerms::kThreeBody) return centre;
  for (int k = 0; k < kBumps; ++k) centre.product[k][k] = next();
  for (int k = 1; k < kBumps; ++k) centre.product[k][k - 1] = centre.product[k - 1][k] = next();
  for (double& value : centre.dipole) value = next();
  for (JastrowForm::Row& row : centre.shaping)
    for (double& value : row) value = next();
  return centre;
}

// The order of the calls to next() is the order of the parameters.
template <class Next>
JastrowForm fill_form(std::span<const Nucleus> nuclei, JastrowTerms terms, Next next) {
  JastrowForm form;
  form.terms = terms;
  if (terms == JastrowTerms::kNone) return form;
  for (JastrowForm::Row& row : form.pair)
    for (double& value : row) value = next();
  std::map<std::pair<double, bool>, Centre> elements;
  for (const Nucleus& nucleus : nuclei) {
    if (nucleus.charge == 0) continue;
    const auto [element, is_new] = elements.try_emplace({nucleus.charge, nucleus.is_bare()});
    if (is_new) element->second = fill_centre(nucleus, terms, next);
    form.centres.push_back(element->second);
    form.centres.back().position = nucleus.position;
  }
  return form;
}

bool has_one_body(const Centre& centre) { return centre.one_body != JastrowForm::Row{}; }

bool has_three_body(const Centre& centre) {
  const Centre empty;
  return centre.product != empty.product || centre.dipole != empty.dipole || centre.shaping != empty.shaping;
}

// Leaves out what is zero, to save its cost.
JastrowForm pruned(JastrowForm form) {
  std::erase_if(form.centres,
                [](const Centre& centre) { return !has_one_body(centre) && !has_three_body(centre); });
  if (std::ranges::none_of(form.centres, has_three_body))
    form.terms = std::min(form.terms, JastrowTerms::kTwoBody);
  return form;
}

}  // namespace

std::size_t count_jastrow_parameters(std::span<const Nucleus> nuclei, JastrowTerms terms) {
  std::size_t count = 0;
  fill_form(nuclei, terms, [&] { return double(count++); });
  return count;
}

JastrowForm jastrow_form(std::span<const Nucleus> nuclei, const Jastrow& jastrow) {
  std::size_t place = 0;
  JastrowForm form = fill_form(nuclei, jastrow.terms,
                               [&] { return jastrow.parameters.empty() ? 0 : jastrow.parameters[place++]; });
  form.cusp_slope = {0.5, 0.25};
  return pruned(std::move(form));
}

std::vector<JastrowDerivative> jastrow_derivatives(std::span<const Nucleus> nuclei, JastrowTerms terms) {
  std::vector<JastrowDerivative> derivatives(count_jastrow_parameters(nuclei, terms));
  for (std::size_t p = 0; p < derivatives.size(); ++p) {
    std::size_t place = 0;
    derivatives[p].form = pruned(fill_form(nuclei, terms, [&] { return place++ == p ? 1.0 : 0.0; }));
    if (std::ranges::any_of(derivatives[p].form.centres, has_one_body)) derivatives[p].electrons_a_term = 1;
  }
  return derivatives;
}

}  // namespace sigmaq::qmc
