// C++ libraries read numbers differently, and a model file must mean the same under all of them.
#include "support.hpp"

namespace {

double number_in(const std::string& expression) {
  hf::Process process;
  process.terms = {{"number", expression}};
  process.states = {{"y", "0"}};
  return hf::simulate(process, {decay_run(1)}, {}, hf::standard_plugins()).columns.back().values[0];
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_number_is_read_to_its_last_digit) {
  BOOST_TEST(number_in("0.30000000000000004") == 0.1 + 0.2);
  BOOST_TEST(number_in("1.7976931348623157e308") == std::numeric_limits<double>::max());
  BOOST_TEST(number_in("9007199254740993") == 9007199254740992.0);
  BOOST_TEST(number_in(".5+5.+1E+2+25e-2+007+0e999") == 112.75);
  BOOST_TEST(number_in("1 + 1e-310") == 1);
}

BOOST_AUTO_TEST_CASE(what_is_no_number_is_refused) {
  for (const char* text : {".", ".e1", "1e400", "1e-400"})
    BOOST_CHECK_EXCEPTION(number_in(text), hf::StudyError, says("a finite number"));
  for (const char* text : {"2e", "2e+y", "0x10", "1.2.3", "1,5", "2f"})
    BOOST_CHECK_EXCEPTION(number_in(text), hf::StudyError, says("an operator"));
}

BOOST_AUTO_TEST_CASE(the_hosts_decimal_comma_changes_nothing) {
  struct Comma : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
  };
  const std::locale before = std::locale::global(std::locale(std::locale::classic(), new Comma));
  const double found = number_in("max(1,2.5)");
  std::locale::global(before);
  BOOST_TEST(found == 2.5);
}
