<?xml version="1.0" encoding="utf-8"?>
<vector xmlns:android="http://schemas.android.com/apk/res/android"
    android:width="48dp"
    android:height="48dp"
    android:viewportWidth="48"
    android:viewportHeight="48">
    <path
        android:fillColor="#E9E2D3"
        android:pathData="M0,0h48v48h-48z" />
    <path
        android:fillColor="#6B6A73"
        android:pathData="M14,33a14,5 0,1 0,28 0a14,5 0,1 0,-28 0z" />
    <path
        android:fillColor="#B5473C"
        android:pathData="M9,23a11,11 0,1 0,22 0a11,11 0,1 0,-22 0z" />
</vector>
