#include "taskserver/server.h"

#include <fmt/format.h>

#include "common/net/hub.h"
#include "common/net/process.h"
#include "common/support/errors.h"
#include "common/support/resources.h"
#include "common/support/stopwatch.h"
#include "taskserver/queue.h"

namespace sigmaq {
namespace {

constexpr Seconds kShortestWait = 0.001;
constexpr Seconds kLongestWindDown = 30;
constexpr int kMostStatusAnswersPerSecond = 50;

JobFile chosen_job_file(const ServerOptions& options) {
  JobFile job_file = read_job_file(options.job_file)
                         .value_or(JobFile{{}, {"127.0.0.1", 0}, KeyPair::generate(), KeyPair::generate()});
  if (!options.listen) return job_file;
  // A restart with the same arguments keeps its port, even when they ask for a free one.
  const bool keeps_port = options.listen->port == 0 && options.listen->host == job_file.listen.host;
  if (!keeps_port) job_file.listen = *options.listen;
  return job_file;
}

void publish(JobFile job_file, const Address& listening, const ServerOptions& options) {
  const std::string& host = listening.host;
  const bool is_wildcard = host == "*" || host == "0.0.0.0" || host == "[::]";
  job_file.listen = listening;
  job_file.address = {is_wildcard ? host_name() : host, listening.port};
  try {
    write_job_file(options.job_file, job_file);
  } catch (const std::system_error& error) {
    throw InputError("{}", error.what());
  }
  options.monitor.note({"listening on {}; the job file is {}", listening.text(), options.job_file.string()});
}

void show_job_progress(const Status& status, const Monitor& monitor) {
  const auto job = std::ranges::find(status.jobs, "running", &JobStatus::state);
  if (job == status.jobs.end()) return;
  if (job->stream)
    return monitor.progress(
        job->seconds_left ? job->seconds / (job->seconds + *job->seconds_left + kTick) : 0,
        fmt::format("{}: {}, {} groups", job->title, job->stream->progress, status.group_count));
  monitor.progress(job->units == 0 ? 0 : double(job->units_done) / job->units,
                   fmt::format("{}: round {}, {} of {} units, {} groups, {} stored", job->title, job->round,
                               job->units_done, job->units, status.group_count,
                               format_bytes(double(status.stored_bytes))));
}

}  // namespace

void run_task_server(const ServerOptions& options) {
  const Monitor& monitor = options.monitor;
  const JobFile job_file = chosen_job_file(options);
  Hub hub(job_file.listen, job_file.server, job_file.client.public_key, monitor);
  publish(job_file, hub.address(), options);

  Queue queue(random_id(), options.memory);
  AwakeClock clock;
  Seconds progress_at = 0, status_debt_until = 0;
  Seconds next_advance = 0;
  bool is_behind = false;
  std::optional<Seconds> stop_by;
  for (Mail out; !monitor.stop_requested(); out.clear()) {
    wait_for_input(hub.sockets(), is_behind ? kShortestWait : kTick);
    const Seconds now = clock.now();
    std::vector<PeerId> asking;
    for (const Envelope& envelope : hub.receive(now)) {
      if (is_signal(envelope.message, Signal::kStop)) {
        if (!stop_by) monitor.note({"stopping"});
        stop_by = stop_by.value_or(now + kLongestWindDown);
        queue.wind_down();
        out.push_back({envelope.peer, Signal::kAlive});
      }
      if (is_signal(envelope.message, Signal::kGetStatus)) asking.push_back(envelope.peer);
      queue.receive(envelope, now, out);
    }
    if (stop_by && (!queue.has_stream() || now > *stop_by)) return hub.dismiss_peers(1);
    // A pass costs time for each group, so with many groups it waits until more messages have gathered.
    is_behind = now + kShortestWait < next_advance;
    if (!is_behind) {
      const Stopwatch pass;
      queue.advance(now, out);
      next_advance = now + std::min(kTick, 4 * pass.seconds());
    }
    for (const PeerId peer : asking) {
      // A status is large, so a flood of questions gets only so many answers a second.
      if (status_debt_until > now + 1) break;
      status_debt_until = std::max(status_debt_until, now) + 1.0 / kMostStatusAnswersPerSecond;
      Status status = queue.status(now);
      status.refused_messages = hub.refused_messages();
      out.push_back({peer, std::move(status)});
    }
    for (const Envelope& envelope : out) hub.send(envelope);
    for (const std::string& note : queue.take_notes()) monitor.note(Notice::plain(note));
    if (now - progress_at < options.progress_interval) continue;
    progress_at = now;
    show_job_progress(queue.status(now), monitor);
  }
}

}  // namespace sigmaq
