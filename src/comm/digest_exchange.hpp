// Compares the ranks' calls over any Transport, and carries a small call's data on the way.
//
// Ranks may be in different calls until they have compared them, so who sends to whom cannot depend
// on the call: it is always recursive doubling. Each message is a header, which says what its
// sender has learnt of the digests, and a payload. Payloads are combined only while the digests
// agree, and the result reaches the caller's buffer only once they are known to on all ranks.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "comm/collective.hpp"
#include "comm/progress_engine.hpp"
#include "device/device.hpp"

namespace dfft::comm {

class DigestExchange final : public NativeCollectives {
 public:
  // Both outlive it. There are at least two ranks.
  DigestExchange(Transport& transport, Device& host);

  bool offers(const Collective& call) const override;
  bool run(const Collective& call, Digest digest, ProgressEngine& progress) override;

 private:
  struct Header {
    Digest digest;  // of all the ranks heard of, with their balances added up
    Index payload_bytes;
  };

  // A rank beyond the greatest power of two only sends, and later only receives the outcome.
  struct Step {
    int peer;
    bool sends;
    bool receives;
    bool completes;  // every rank has been heard of afterwards
    bool takes_shorter;
  };

  // A header, and the payload right behind it.
  struct Frame {
    Header& header() const { return reinterpret_cast<Header*>(payload)[-1]; }

    std::byte* payload;
  };

  Index payload_bytes(const Collective& call) const;
  void contribute(const Collective& call);
  void trade(const Step& step, ProgressEngine& progress);
  void combine(const Collective& call, const Step& step, std::byte* result);
  void deliver(const Collective& call) const;

  Transport& transport_;
  Device& host_;
  int rank_;
  int size_;
  Index capacity_;  // of a payload
  std::vector<Step> steps_;
  std::shared_ptr<std::byte> memory_;
  Frame own_{};
  Frame other_{};
};

}  // namespace dfft::comm
