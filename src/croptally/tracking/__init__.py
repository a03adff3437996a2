"""From detections to identities: camera motion, the row map, ByteTrack and DeepSORT."""
