#ifndef BASE_VERSION_H
#define BASE_VERSION_H

// The release and a digest of the sources, such as "0.1.0+3fa94c1e07b2". The build writes it.
extern const char pixseed_build[];

#endif
