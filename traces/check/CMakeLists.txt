# It links none of the engines, so that it can catch them.
rnicsim_library(check FOLDERS . roce iwarp PUBLIC rnicsim::wire PRIVATE PkgConfig::PCAP PkgConfig::ISAL fmt::fmt)
rnicsim_test(check LINK rnicsim::check)
