#pragma once

#include "common/protocol/messages.h"

namespace sigmaq {

// One of each type, with no field left at its default.
inline Mail sample_messages() {
  const BlobRef blob{{1, 2}, 3};
  const Task task{4, 5, 6, {7, 8}, blob, 2};
  const Activity activity{Phase::kDone, task, {{{7, 8}, blob}}};
  const JobSpec job{5, "kind", {blob, {{9, 10}, 0}}};
  const Batch batch{5, 33, blob};
  const Answer answer{36, blob, {blob}, "error"};
  const PeerStatus peer{11, "höst", 0.5, {12, 13}};
  const std::vector<Message> messages = {
      Signal::kGetStatus,
      MasterReport{14,
                   "host",
                   "title",
                   2,
                   job,
                   {6, 20, blob, 160, {{{0, 3}, {5, 20}}}},
                   activity,
                   {15},
                   1.5,
                   StreamSpec{blob, false, {{30, 33}}, "progress"},
                   StepSpec{36, 37, {{30, {38, 39}}}, blob, {{blob, 30}}}},
      MasterOrder{5,
                  3,
                  true,
                  task,
                  {{task, blob, 16, "host"}},
                  {"trouble"},
                  "failure",
                  {{{30, batch}}, 34, true, true},
                  StepNews{36, false, {{30, "host", {{2, 40}}, true, 7.5, answer}}}},
      GroupReport{17, "host", 2, 4, 5, true, "refusal", activity, 18, true, batch, {{2, 40}}, answer},
      GroupOrder{job, task, StreamOrder{blob, true, 33}, StepOrder{36, blob, {{blob, 30}}}},
      TunnelReport{"host", 19, 20},
      GetChunk{{{9, 10}, std::uint64_t(5) << 30}, 21},
      Chunk{blob, 22, Buffer::adopt(Bytes(3, std::byte(7)))},
      Goodbye{true},
      Status{{{peer, "title", "running", 6, 20, 2, 1, 3.5, 4.5, 5.5, StreamStatus{"progress", 35}}},
             {{peer, 2, 4, "idle", {7, 8}, 6.5, 23}},
             {{peer, 24, 25}},
             26,
             27,
             28,
             29}};
  Mail mail;
  for (const Message& message : messages) mail.push_back({30, message, {31, 32}, {Bytes(2, std::byte(8))}});
  return mail;
}

}  // namespace sigmaq
