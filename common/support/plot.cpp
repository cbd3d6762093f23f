#include "common/support/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/property_tree/detail/xml_parser_utils.hpp>
#include <cmath>
#include <limits>

namespace sigmaq {
namespace {

constexpr double kLeft = 110, kRight = 600, kTop = 44, kBottom = 420;
constexpr std::size_t kLegendLines = 20;
// Okabe and Ito's colours, which colour-blind readers can tell apart.
constexpr std::array kPalette{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"};

class Axis {
 public:
  Axis(double from_pixel, double to_pixel) : from_pixel_(from_pixel), to_pixel_(to_pixel) {}

  void include(double value) { least_ = std::min(least_, value), most_ = std::max(most_, value); }

  void finish() {
    if (least_ > most_) least_ = most_ = 0;
    const double margin = std::max({0.05 * (most_ - least_), 1e-11 * std::abs(most_), 1e-12});
    least_ -= margin, most_ += margin;
    const double rough = (most_ - least_) / 7;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    step_ = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
  }

  double pixel(double value) const {
    return std::lerp(from_pixel_, to_pixel_, (value - least_) / (most_ - least_));
  }

  std::vector<std::pair<double, std::string>> ticks() const {
    const int decimals = std::max(0, int(std::ceil(-std::log10(step_) - 1e-9)));
    std::vector<std::pair<double, std::string>> ticks;
    for (auto i = std::llround(std::ceil(least_ / step_)); double(i) * step_ <= most_; ++i)
      ticks.emplace_back(pixel(double(i) * step_), fmt::format("{:.{}f}", double(i) * step_, decimals));
    return ticks;
  }

 private:
  double from_pixel_, to_pixel_;
  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -std::numeric_limits<double>::infinity();
  double step_ = 1;
};

std::string text_at(double x, double y, const std::string& text, std::string_view attributes) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes,
                     boost::property_tree::xml_parser::encode_char_entities(text));
}

std::string line_between(double x1, double y1, double x2, double y2, std::string_view colour) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='{}'/>\n", x1, y1, x2, y2, colour);
}

std::string draw_series(const Plot::Series& series, const Axis& x, const Axis& y) {
  const char* colour = kPalette[series.colour % kPalette.size()];
  const auto outline = [&](double errors, bool backwards) {
    std::string corners;
    for (std::size_t i = 0; i < series.points.size(); ++i) {
      const Plot::Point& point = series.points[backwards ? series.points.size() - 1 - i : i];
      corners += fmt::format("{:.1f},{:.1f} ", x.pixel(point.x), y.pixel(point.y + errors * point.y_error));
    }
    return corners;
  };
  std::string svg;
  if (series.style == Plot::Style::kBand)
    svg += fmt::format("<polygon points='{}{}' fill='{}' opacity='0.25'/>\n", outline(1, false),
                       outline(-1, true), colour);
  if (series.style != Plot::Style::kMarkers)
    return svg + fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'{}/>\n",
                             outline(0, false), colour,
                             series.style == Plot::Style::kDashedLine ? " stroke-dasharray='5 4'" : "");
  for (const Plot::Point& point : series.points) {
    const double across = x.pixel(point.x);
    svg += line_between(across, y.pixel(point.y - point.y_error), across, y.pixel(point.y + point.y_error),
                        colour);
    svg +=
        fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3' fill='{}'/>\n", across, y.pixel(point.y), colour);
  }
  return svg;
}

}  // namespace

std::string to_svg(const Plot& plot) {
  std::vector<Plot::Series> shown = plot.series;
  Axis x(kLeft, kRight), y(kBottom, kTop);
  for (Plot::Series& series : shown) {
    std::erase_if(series.points,
                  [](const Plot::Point& point) { return !std::isfinite(point.x + point.y + point.y_error); });
    for (const Plot::Point& point : series.points)
      x.include(point.x), y.include(point.y - point.y_error), y.include(point.y + point.y_error);
  }
  x.finish(), y.finish();
  std::string svg =
      "<svg xmlns='http://www.w3.org/2000/svg' width='780' height='480' viewBox='0 0 780 480' "
      "font-family='sans-serif' font-size='12'>\n<rect width='780' height='480' fill='white'/>\n";
  for (const auto& [at, label] : x.ticks())
    svg += line_between(at, kTop, at, kBottom, "#ddd") +
           text_at(at, kBottom + 18, label, "text-anchor='middle'");
  for (const auto& [at, label] : y.ticks())
    svg +=
        line_between(kLeft, at, kRight, at, "#ddd") + text_at(kLeft - 6, at + 4, label, "text-anchor='end'");
  svg += fmt::format("<path d='M{} {}V{}H{}' fill='none' stroke='black'/>\n", kLeft, kTop, kBottom, kRight);
  svg += text_at((kLeft + kRight) / 2, 26, plot.title, "text-anchor='middle' font-size='15'");
  svg += text_at((kLeft + kRight) / 2, kBottom + 44, plot.x_label, "text-anchor='middle'");
  svg += text_at(-(kTop + kBottom) / 2, 18, plot.y_label, "text-anchor='middle' transform='rotate(-90)'");
  std::size_t named = 0;
  for (const Plot::Series& series : shown) {
    svg += draw_series(series, x, y);
    if (!series.name.empty() && named < kLegendLines)
      svg += text_at(kRight + 12, kTop + 18 * double(++named), series.name,
                     fmt::format("fill='{}'", kPalette[series.colour % kPalette.size()]));
  }
  return svg + "</svg>\n";
}

}  // namespace sigmaq
