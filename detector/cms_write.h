// Writes a detector as the files that cms_read_conditions reads, to give users a folder to start from.
#ifndef DETECTOR_CMS_WRITE_H
#define DETECTOR_CMS_WRITE_H

#include "detector/sources.h"
#include "reco/conditions.h"

void cms_write_conditions(const Detector *detector, Sources *files);

#endif
