"""The SORT family: ByteTrack, DeepSORT and their Kalman filter."""
