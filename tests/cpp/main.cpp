#define BOOST_TEST_MODULE hybridfit
#include <boost/test/included/unit_test.hpp>
