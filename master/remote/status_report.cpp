#include "master/remote/status_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/support/resources.h"

namespace sigmaq {
namespace {

using StatusJson = nlohmann::json;

std::string contact_columns(const PeerStatus& peer) {
  return fmt::format("{:<20} {:>10.1f} s {:>10} {:>10}", peer.host, peer.last_contact,
                     format_bytes(double(peer.traffic.received)), format_bytes(double(peer.traffic.sent)));
}

std::string job_line(const JobStatus& job) {
  std::string line = fmt::format("job '{}': {} for {:.0f} s; ", job.title, job.state, job.seconds);
  line += job.stream ? fmt::format("{} workers; {}", job.stream->threads, job.stream->progress)
                     : fmt::format("round {}, {} of {} units done, {} queued", job.round, job.units_done,
                                   job.units, job.units_queued);
  if (job.round_seconds_left) line += fmt::format("; {:.0f} s left in the round", *job.round_seconds_left);
  if (job.seconds_left) line += fmt::format("; about {:.0f} s left in all", *job.seconds_left);
  return line + '\n';
}

StatusJson with_peer(const PeerStatus& peer, StatusJson json) {
  json["id"] = fmt::format("{:016x}", peer.id);
  json["host"] = peer.host;
  json["last_contact"] = peer.last_contact;
  json["bytes_sent"] = peer.traffic.sent;
  json["bytes_received"] = peer.traffic.received;
  return json;
}

StatusJson number_or_null(std::optional<double> number) {
  return number ? StatusJson(*number) : StatusJson();
}

}  // namespace

std::string status_as_text(const Status& status) {
  std::string text = status.jobs.empty() ? "no job\n" : "";
  for (const JobStatus& job : status.jobs) text += job_line(job);
  text += fmt::format("slave groups: {} here, {} lost; {} stored; {} messages refused\n", status.group_count,
                      status.groups_lost, format_bytes(double(status.stored_bytes)), status.refused_messages);
  if (status.jobs.empty() && status.groups.empty() && status.tunnels.empty()) return text;
  text +=
      fmt::format("\n{:<6} {:<20} {:>12} {:>10} {:>10}\n", "", "host", "last contact", "received", "sent");
  for (const JobStatus& job : status.jobs) text += fmt::format("master {}\n", contact_columns(job.master));
  for (const GroupStatus& group : status.groups)
    text += fmt::format(
        "group  {}  {} ranks, {} threads, {}, {}\n", contact_columns(group.peer), group.ranks, group.threads,
        group.state == "streaming"
            ? fmt::format("{} batches", group.tasks_done)
            : fmt::format("{} tasks, {:.4g} units/s", group.tasks_done, group.units_per_second),
        group.state);
  for (const TunnelStatus& tunnel : status.tunnels)
    text += fmt::format("tunnel {}  {} cached, {} served\n", contact_columns(tunnel.peer),
                        format_bytes(double(tunnel.cached_bytes)), format_bytes(double(tunnel.served_bytes)));
  return text;
}

std::string status_as_json(const Status& status) {
  StatusJson json = {{"version", 1},
                     {"jobs", StatusJson::array()},
                     {"groups", StatusJson::array()},
                     {"tunnels", StatusJson::array()},
                     {"group_count", status.group_count},
                     {"groups_lost", status.groups_lost},
                     {"stored_bytes", status.stored_bytes},
                     {"refused_messages", status.refused_messages}};
  for (const JobStatus& job : status.jobs)
    json["jobs"].push_back(
        with_peer(job.master, {{"title", job.title},
                               {"state", job.state},
                               {"round", job.round},
                               {"units", job.units},
                               {"units_done", job.units_done},
                               {"units_queued", job.units_queued},
                               {"seconds", job.seconds},
                               {"round_seconds_left", number_or_null(job.round_seconds_left)},
                               {"seconds_left", number_or_null(job.seconds_left)},
                               {"workers", job.stream ? StatusJson(job.stream->threads) : StatusJson()},
                               {"progress", job.stream ? StatusJson(job.stream->progress) : StatusJson()}}));
  for (const GroupStatus& group : status.groups)
    json["groups"].push_back(with_peer(group.peer, {{"ranks", group.ranks},
                                                    {"threads", group.threads},
                                                    {"state", group.state},
                                                    {"first_unit", group.units.first},
                                                    {"units", group.units.size()},
                                                    {"units_per_second", group.units_per_second},
                                                    {"tasks_done", group.tasks_done}}));
  for (const TunnelStatus& tunnel : status.tunnels)
    json["tunnels"].push_back(with_peer(
        tunnel.peer, {{"cached_bytes", tunnel.cached_bytes}, {"served_bytes", tunnel.served_bytes}}));
  return json.dump(-1, ' ', false, StatusJson::error_handler_t::replace) + '\n';
}

}  // namespace sigmaq
