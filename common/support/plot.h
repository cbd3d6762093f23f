#pragma once

#include <string>
#include <vector>

namespace sigmaq {

struct Plot {
  struct Point {
    double x = 0;
    double y = 0;
    double y_error = 0;
  };

  enum class Style { kMarkers, kLine, kDashedLine, kBand };  // a band is a line within its errors

  struct Series {
    std::string name;  // for the legend; may be empty
    std::vector<Point> points;
    Style style = Style::kMarkers;
    std::size_t colour = 0;  // an index into the palette
  };

  std::string title;
  std::string x_label;
  std::string y_label;
  std::vector<Series> series;
};

// Points that are not finite are left out.
std::string to_svg(const Plot& plot);

}  // namespace sigmaq
