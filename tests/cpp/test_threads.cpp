#include <chrono>
#include <thread>

#include "support.hpp"
#include "support/parallel.hpp"

namespace {

/// Whether all of `parties` threads come here while the others wait.
bool meet(std::atomic<int>& present, int parties) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  for (++present; present < parties; std::this_thread::sleep_for(std::chrono::milliseconds(1)))
    if (std::chrono::steady_clock::now() > deadline) return false;
  return true;
}

using WithThreads = boost::unit_test::enable_if<HYBRIDFIT_THREADS>;

}  // namespace

BOOST_AUTO_TEST_CASE(two_threads_work_at_once, *WithThreads()) {
  std::atomic<int> present = 0, met = 0;
  hf::parallel_for(2, 2, [&](long, hf::Team&) { met += meet(present, 2); }, {});
  BOOST_TEST(met == 2);
}

BOOST_AUTO_TEST_CASE(idle_threads_take_parts_of_an_item, *WithThreads()) {
  std::atomic<int> present = 0, met = 0;
  hf::parallel_for(1, 3, [&](long, hf::Team&) { hf::share_out(3, [&](int) { met += meet(present, 3); }); },
                   {});
  BOOST_TEST(met == 3);
}

BOOST_AUTO_TEST_CASE(every_part_is_done_once_before_its_item_goes_on) {
  std::atomic<int> wrong = 0;
  const auto item = [&](long number, hf::Team&) {
    std::vector<int> counts(2 + number);
    for (int round = 1; round <= 200; ++round) {
      hf::share_out(static_cast<int>(counts.size()), [&](int part) { ++counts[part]; });
      wrong += std::ranges::count(counts, round) != std::ssize(counts);
    }
  };
  hf::parallel_for(3, 5, item, {});
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(an_exception_in_a_part_reaches_the_caller) {
  const auto part = [](int number) {
    if (number == 3) throw std::domain_error("part");
  };
  BOOST_CHECK_THROW(hf::parallel_for(1, 2, [&](long, hf::Team&) { hf::share_out(4, part); }, {}),
                    std::domain_error);
}
